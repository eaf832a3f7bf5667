import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from colonview.media import array_cache


def test_a_missing_or_cut_file_holds_nothing(tmp_path):
    file = tmp_path / "kept.npz"
    assert array_cache.recall(file) == {}
    array_cache.keep(file, {"numbers": np.arange(300)})
    file.write_bytes(file.read_bytes()[:1000])
    assert array_cache.recall(file) == {}


def test_threads_that_interrupt_each_other_all_get_the_arrays(tmp_path):
    array_cache.keep(file := tmp_path / "kept.npz", {"numbers": np.arange(3)})

    def recall(depth):
        return recall(depth - 1) if depth else array_cache.recall(file)["numbers"].tolist()

    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.sleep(1e-4))  # Another thread runs at each collection.
    gc.set_threshold(30, 10**6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(recall, [*range(20)] * 20)) == [[0, 1, 2]] * 400
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)
