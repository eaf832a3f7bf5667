"""How two readers' labels of one recording differ."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from colonview.domain.comparison import Disagreement
from colonview.domain.coverage import covered
from colonview.domain.scheme import SEGMENTS, Scheme
from colonview.domain.segments import NO_CLASS, Segments, confusion_matrix, runs
from colonview.domain.spans import UNLABELLED, Span


def cohens_kappa(ours: Segments, theirs: Segments, scheme: Scheme) -> tuple[float | None, int, int]:
    """With the frames that agree, and those that both readers gave a definite segment."""
    names = scheme.classes
    if any(
        not scheme.describe(s.label).scored and scheme.describe(s.label).phase
        for s in (*ours.spans, *theirs.spans)
    ):
        # One of them named only a phase somewhere, so phases are all that can be compared.
        ours, theirs = ours.phases(scheme), theirs.phases(scheme)
        names = tuple({label.phase for label in scheme.labels} - {""})
    counts = confusion_matrix(ours.classes(names), theirs.classes(names), len(names))
    agreed, total = int(counts.trace()), int(counts.sum())
    chance = int(counts.sum(0) @ counts.sum(1))
    kappa = (agreed * total - chance) / (total**2 - chance) if chance < total**2 else None
    return kappa, agreed, total


def paired_transitions(ours: Segments, theirs: Segments) -> list[tuple[str, str, int, int | None]]:
    """Each of our transitions: its two labels, its frame, and that of their like one, if any.

    The nearest pairs are made first, and no transition is in two.
    """
    mine, others = (
        [
            (a.label, b.label, b.start)
            for a, b in pairwise(track.joined().pieces)
            if a.label and b.label
        ]
        for track in (ours, theirs)
    )
    pairs = sorted((abs(a[2] - b[2]), a[2], b[2]) for a in mine for b in others if a[:2] == b[:2])
    partners: dict[int, int] = {}
    for _, frame, other in pairs:
        if frame not in partners and other not in partners.values():
            partners[frame] = other
    return [(*each, partners.get(each[2])) for each in mine]


def segment_disagreements(ours: Segments, theirs: Segments, scheme: Scheme) -> list[Disagreement]:
    """Where they have a label that we lack. A bare phase agrees with each of its segments."""
    labels = scheme.on_track(SEGMENTS)
    names = [*(label.name for label in labels), UNLABELLED]
    mine, others = ours.classes(names).astype(int), theirs.classes(names).astype(int)
    found = []
    for run in runs(mine * len(names) + others):
        one, other = (
            names[each[run.start]] if each[run.start] != NO_CLASS else "" for each in (mine, others)
        )
        if other and other not in (one, scheme.describe(one).phase):
            found.append(Disagreement(run, one, other))
    return found


def finding_disagreements(
    ours: Sequence[Span], theirs: Sequence[Span], frame_count: int
) -> list[Disagreement]:
    """Findings and interventions that nothing of the other's overlaps."""
    found = []
    for label in {span.label for span in (*ours, *theirs)}:
        mine, others = ([span for span in each if span.label == label] for each in (ours, theirs))
        for spans, against, labels in ((mine, others, (label, "")), (others, mine, ("", label))):
            seen = covered(against, frame_count)
            lone = (span for span in spans if not np.any(seen[span.start : span.stop]))
            found += [Disagreement(span.frames, *labels, span) for span in lone]
    return sorted(found, key=lambda each: (each.frames, each.ours, each.theirs))
