import tracemalloc

import numpy as np
import pytest

from pcb_boards import crop_store
from pcb_boards.crop_store import CropStore


@pytest.mark.parametrize("in_memory", [1 << 30, 50_000])
def test_it_is_indexed_like_the_array_that_it_holds(monkeypatch, in_memory):
    monkeypatch.setattr(crop_store, "_MOST_IN_MEMORY", in_memory)
    random = np.random.default_rng(0)
    array, store = random.integers(0, 256, (20, 64, 64, 3), np.uint8), CropStore(20)
    for place in random.permutation(20):
        store[place] = array[place]
    for places in (3, -1, slice(2, 9), slice(18, 50), slice(30, 40), [7, 0, 7], np.array([1, 2])):
        assert np.array_equal(store[places], array[places])
    assert np.array_equal(list(store.take([5, 2, 9]).take(slice(1, 3)).centres(32)), array[[2, 9], 16:48, 16:48])


def test_many_crops_do_not_stay_in_memory(monkeypatch):
    monkeypatch.setattr(crop_store, "_MOST_IN_MEMORY", 1 << 20)
    tracemalloc.start()
    store = CropStore.of((np.full((64, 64, 3), number % 251, np.uint8) for number in range(2000)), 2000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 << 20 and store[1999].mean() == 1999 % 251
