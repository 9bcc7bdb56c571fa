import numpy as np
import pytest
import torch

from pcb_baseline.classifier import augmentation
from pcb_baseline.classifier.optimizer import orthogonalize


@pytest.mark.parametrize("shape", [(24, 216), (96, 48)])
def test_orthogonalize_nears_the_svds_answer(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalize(matrix) @ right.T
    assert torch.allclose(values, values.diag().diag(), atol=1e-4)
    assert 0.6 < values.diag().min() < values.diag().max() < 1.3


@pytest.mark.parametrize(("offset", "reach"), [(0, 0.07), (0.1, 0.22), (5, 0.5)])
def test_training_crops_stay_about_their_defect(offset, reach):
    torch.manual_seed(0)
    placements = augmentation._placements(np.full((2000, 2), offset, np.float32))
    shifts = (placements @ [31.5, 31.5, 1] - (augmentation.SURROUNDINGS_SIZE - 1) / 2) / 64
    assert np.abs(shifts).max() == pytest.approx(reach, abs=0.005)
    zooms = np.sqrt(np.abs(np.linalg.det(placements[:, :, :2])))
    assert zooms.min() < 0.75 and zooms.max() > 1.5
