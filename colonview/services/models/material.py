"""What a model can learn from and be scored on. The target is a finding, or empty for segments."""

from collections import Counter

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.scheme import READ
from colonview.domain.spans import Span
from colonview.services.workspace import Workspace


def lessons(workspace: Workspace, recording: Recording, target: str = "") -> list[Span]:
    """Empty where none of them could be scored."""
    scheme = workspace.scheme(recording.kind)
    if not target:
        spans = workspace.segments(recording).joined().spans
        return list(spans) if any(span.label in scheme.classes for span in spans) else []
    if not (label := scheme.find(target)):
        return []
    sightings = [s for s in workspace.spans(recording, label.track) if s.label == label.name]
    return [*sightings, *workspace.spans(recording, READ)]


def material(
    workspace: Workspace, kind: str | None, target: str
) -> tuple[list[Recording], dict[Recording, list[Span]]]:
    """The recordings of one kind that have pictures, and the lessons of the labelled ones."""
    everything = [each for each in workspace.recordings.all() if kind in (None, each.kind)]
    taught = {each: spans for each in everything if (spans := lessons(workspace, each, target))}

    def amount(recording: Recording) -> int:
        wanted = [target] if target else workspace.scheme(recording.kind).classes
        return sum(span.stop - span.start for span in taught[recording] if span.label in wanted)

    if not any(map(amount, taught)):
        advice = f"mark a {target}" if target else "label the segments of at least one recording"
        raise ColonviewError(
            f"There is nothing to learn from yet: {advice}, or import labels, and then train again."
        )
    if not (kinds := Counter(each.kind for each in taught if each.parts and amount(each))):
        raise ColonviewError("None of the labelled recordings has pictures to learn from.")
    recordings = [r for r in everything if r.kind == kinds.most_common(1)[0][0] and r.parts]
    labelled = [each for each in recordings if each in taught]
    # Under holdout, newcomers take the sides in turn. The first trains, so let that be the one
    # with the most to teach; and deal out those with a finding first, so that each side gets some.
    fullest = max(labelled, key=amount)
    labelled.sort(key=lambda each: (each != fullest, not amount(each)))
    return recordings, {each: taught[each] for each in labelled}
