import numpy as np
import pytest
from scipy import ndimage

from pcb_baseline.inspection.spots import peaks


@pytest.mark.parametrize("seed", range(20))
def test_lone_peaks_are_the_local_maxima_strongest_first(seed):
    random, strength = np.random.default_rng(seed), np.zeros((61, 41), np.float32)
    lone = strength[::2, ::2]  # none touches another, so none grows into another
    lone[:] = random.uniform(0.1, 3, lone.shape) * (random.random(lone.shape) < 0.002 * seed)
    rows, columns = np.nonzero((strength > 1) & (strength == ndimage.maximum_filter(strength, 5)))
    expected = sorted(zip(columns, rows, strict=True), key=lambda place: -strength[place[::-1]])
    assert [place for _, place, _ in peaks(strength, 1)] == expected
