"""From a protocol's name to the sides of each of its folds."""

from collections.abc import Collection, Mapping, Sequence

import colonview_resources
from colonview.analysis import splits
from colonview.analysis.finding_scores import NORMAL, POSITIVE, frame_truth
from colonview.analysis.provenance import listed
from colonview.analysis.splits import Split
from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import SIDES, TEST, TRAINING, VALIDATION
from colonview.domain.recording import Recording
from colonview.domain.spans import Span
from colonview.jobs.settings import HOLDOUT
from colonview.services.workspace import Workspace

_SIDES = "patient_sides"
_BENCHMARK = colonview_resources.read_toml("real_colon_folds.toml")
BENCHMARK_VIDEOS = [
    f"{cohort}-{number + 1:03}"
    for cohort in _BENCHMARK["cohorts"]
    for number in range(_BENCHMARK["videos_a_cohort"])
]


class UnlearnableError(ColonviewError):
    def __init__(self, finding: str, message: str) -> None:
        super().__init__(message)
        self.finding = finding


def patient_sides(workspace: Workspace) -> Split:
    """Under `holdout`, each patient keeps the side that they got in their first training.

    It is stored under their recordings' fingerprints, which outlast a renaming, and their name.
    """
    stored, sides = workspace.database.setting(_SIDES, {}), dict[str, str]()
    for each in workspace.recordings.all():
        known = [stored[mark] for mark in each.kin if mark in stored]
        if side := min(known, key=SIDES.index, default=stored.get(f"patient {each.patient}")):
            sides[each.patient] = side
    return sides


def benchmark_folds(protocol: str) -> list[Split]:
    """Each of REAL-Colon's videos' side, in each fold."""
    return [
        {
            video: next(
                (side for side in (VALIDATION, TEST) if video.startswith(tuple(fold[side]))),
                TRAINING,
            )
            for video in BENCHMARK_VIDEOS
        }
        for fold in _BENCHMARK["protocols"][protocol]
    ]


def split_patients(
    workspace: Workspace, protocol: str, labelled: Sequence[Recording], seen: Collection[str] = ()
) -> list[Split]:
    """Patients whose marks the encoder has `seen` can only train."""
    known = {each.patient for each in labelled if not set(seen).isdisjoint(each.kin)}
    people = (names for names in splits.same_people(labelled) if known.intersection(names))
    bound = {name: TRAINING for names in people for name in names}
    return [split | bound for split in _splits(workspace, protocol, labelled, bound)]


def with_both_kinds(
    split: Split, taught: Mapping[Recording, Sequence[Span]], target: str, protocol: str
) -> Split:
    """A detector must train on the finding and on normal frames, if need be without validation."""
    lack = ""
    for joining in (TRAINING,) if protocol == HOLDOUT else (TRAINING, VALIDATION):
        split = {name: TRAINING if side == joining else side for name, side in split.items()}
        training = [each for each in taught if split.get(each.patient) == TRAINING]
        truths = (frame_truth(taught[each], target, each.frame_count) for each in training)
        present = {value for truth in truths for value in (NORMAL, POSITIVE) if value in truth}
        if len(present) == 2:
            return split
        lack = "range marked as read" if POSITIVE in present else f"{target} marked"
    raise UnlearnableError(
        target,
        f"The recordings that would train ({listed([each.name for each in training])}) have no "
        f"{lack}, and a detector learns from both {target} frames and frames that were read.",
    )


def _splits(
    workspace: Workspace, protocol: str, labelled: Sequence[Recording], bound: Split
) -> list[Split]:
    if protocol == HOLDOUT:
        with workspace.database.transaction():
            fixed = bound | patient_sides(workspace)
            sides = splits.holdout(splits.same_people(labelled), fixed)
            # One who has to stand in for the training patients does not become one of them.
            kept = {
                key: fixed.get(each.patient, sides[each.patient])
                for each in labelled
                for key in (*(part.fingerprint for part in each.parts), f"patient {each.patient}")
            }
            workspace.database.set_setting(_SIDES, workspace.database.setting(_SIDES, {}) | kept)
        return [sides]
    if protocol == "5-fold":
        return splits.five_folds([each for each in labelled if each.patient not in bound])
    if protocol == "by-centre":
        return splits.centre_folds(labelled)
    folds = splits.listed_folds(labelled, benchmark_folds(protocol))
    if usable := [fold for fold in folds if {TRAINING, TEST} <= set(fold.values())]:
        return usable
    count = sum(each.benchmark_name in BENCHMARK_VIDEOS for each in labelled)
    raise ColonviewError(
        f"{protocol} needs REAL-Colon's videos, and with {count} of the {len(BENCHMARK_VIDEOS)} "
        "labelled and at hand, no fold has both one to train on and one to test; import them first."
    )
