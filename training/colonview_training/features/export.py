"""Features for other people's code, as a float32 array of channels by time."""

from itertools import zip_longest
from pathlib import Path

import numpy as np

from colonview.domain.files import replacing
from colonview_training.workbench import Workbench

_ROWS_AT_ONCE = 4096


def export_features(bench: Workbench) -> None:
    spec = bench.job.spec
    for recording, target in zip_longest(spec.recordings, spec.outputs):
        for features in bench.features(recording, bench.samples[recording]):
            if not target:
                continue
            with replacing(Path(target)) as scratch, scratch.open("wb") as file:
                # In Fortran's order, one sample follows another, so they can be streamed.
                header = {
                    "descr": "<f4",
                    "fortran_order": True,
                    "shape": (features.width, len(features)),
                }
                np.lib.format.write_array_header_1_0(file, header)
                for start in range(0, len(features), _ROWS_AT_ONCE):
                    file.write(
                        features.read(slice(start, start + _ROWS_AT_ONCE)).astype("<f4").tobytes()
                    )
    if len(bench.obstacles) == len(spec.recordings):
        raise bench.nothing_readable()
