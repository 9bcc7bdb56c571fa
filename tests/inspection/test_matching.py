import cv2
import numpy as np
import pytest

from pcb_baseline.inspection.matching import mutual_nearest


@pytest.mark.parametrize("counts", [(1, 1), (1, 40), (40, 1), (700, 650), (90, 8400)])
@pytest.mark.parametrize("values", [2, 256], ids=["with ties", "random"])
def test_binary_descriptors_pair_as_in_opencv(counts, values):
    ours, theirs = (np.random.default_rng(count).integers(values, size=(count, 32), dtype=np.uint8) for count in counts)
    expected = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(ours, theirs)
    assert list(zip(*mutual_nearest(ours, theirs), strict=True)) == [(m.queryIdx, m.trainIdx) for m in expected]
