"""A data set's labels for one study, by the numbers in its pictures' file names."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from colonview.domain.coverage import true_runs
from colonview.domain.errors import ColonviewError
from colonview.domain.lesions import Box
from colonview.domain.scheme import SEGMENTS, Label
from colonview.domain.spans import Span
from colonview.domain.timestamps import Frames

MOST_FRAMES = 5_000_000
"""Of one study."""


@dataclass(frozen=True, eq=False)
class NumberedLabels:
    name: str
    numbers: Frames
    """Those that the study's pictures are taken to have, where they are not at hand."""
    ranges: Mapping[Label, Frames]
    """For each label, rows of a first and a last number."""
    boxes: list[Box] = field(default_factory=list)
    """Each with a number in place of its frame, and a label's name in place of its lesion."""
    counted: bool = False
    """Whether the numbers may count the pictures, and not be those in their names."""

    def on(self, numbers: Frames) -> tuple[list[Span], list[Box]]:
        """Over a recording whose pictures have those numbers."""
        spans, segments = [], np.zeros(len(numbers), np.int16)
        for label, ranges in self.ranges.items():
            starts = np.searchsorted(numbers, ranges[:, 0])
            stops = np.searchsorted(numbers, ranges[:, 1], "right")
            opened, closed = (np.bincount(n, minlength=len(numbers) + 1) for n in (starts, stops))
            mask = np.cumsum(opened - closed)[:-1] > 0
            segments += mask & (label.track == SEGMENTS)
            spans += [Span(*run, label.name, label.track) for run in true_runs(mask)]
        if (segments > 1).any():
            number = numbers[segments.argmax()]
            raise ColonviewError(f"Picture {number} of {self.name} is put in two organs at once.")
        return self._with_boxes(spans, numbers)

    def lacking(self, numbers: Frames) -> int:
        """How many of the places that it names a recording lacks."""
        firsts = np.unique(np.concatenate([each[:, 0] for each in self.ranges.values()]))
        return int((~np.isin(firsts, numbers)).sum())

    def _with_boxes(self, spans: list[Span], numbers: Frames) -> tuple[list[Span], list[Box]]:
        """Each run of frames that has boxes becomes a lesion, by which they are found."""
        present = [box for box in self.boxes if box.frame in numbers]
        placed = [b._replace(frame=int(np.searchsorted(numbers, b.frame))) for b in present]
        boxes = []
        for position, span in enumerate(spans):
            name = f"{span.label} {numbers[span.start]}"
            own = [
                b for b in placed if b.lesion == span.label and span.start <= b.frame < span.stop
            ]
            if own:
                spans[position] = replace(span, lesion=name)
                boxes += [box._replace(lesion=name) for box in own]
        return spans, boxes


def singly(numbers: Frames) -> Frames:
    """Each number as a range of its own."""
    return np.column_stack([numbers, numbers])
