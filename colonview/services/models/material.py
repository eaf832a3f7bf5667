"""What a model can learn from and be scored on: some findings, or with none the segments."""

from collections import Counter
from collections.abc import Sequence

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.scheme import READ, read_for
from colonview.domain.spans import Span
from colonview.services.workspace import Workspace


def lessons(workspace: Workspace, recording: Recording, findings: Sequence[str] = ()) -> list[Span]:
    """Empty where none of them could be scored."""
    scheme = workspace.scheme(recording.kind)
    if not findings:
        spans = () if recording.stills else workspace.segments(recording).joined().spans
        return list(spans) if any(span.label in scheme.classes for span in spans) else []
    if not (labels := [label for name in findings if (label := scheme.find(name))]):
        return []
    wanted = {READ, *(name for each in labels for name in (each.name, read_for(each.name)))}
    tracks = dict.fromkeys([*(label.track for label in labels), READ])
    return [s for track in tracks for s in workspace.spans(recording, track) if s.label in wanted]


def material(
    workspace: Workspace, kind: str | None, findings: Sequence[str]
) -> tuple[list[Recording], dict[Recording, list[Span]]]:
    """The recordings that the model will predict, and the lessons of the labelled ones.

    Synthetic recordings teach only where no real one does, and their model predicts only them.
    """
    everything = [each for each in workspace.recordings.all() if kind in (None, each.kind)]
    taught = {each: spans for each in everything if (spans := lessons(workspace, each, findings))}

    def amount(recording: Recording) -> int:
        wanted = findings or workspace.scheme(recording.kind).classes
        return sum(span.stop - span.start for span in taught[recording] if span.label in wanted)

    if not any(map(amount, taught)):
        advice = (
            f"mark a {findings[0]}" if findings else "label the segments of at least one recording"
        )
        raise ColonviewError(
            f"There is nothing to learn from yet: {advice}, or import labels, and then train again."
        )
    if not (teachers := [each for each in taught if each.parts and amount(each)]):
        raise ColonviewError("None of the labelled recordings has pictures to learn from.")
    kind = Counter(each.kind for each in teachers).most_common(1)[0][0]
    synthetic = all(each.synthetic for each in teachers if each.kind == kind)
    recordings = [
        each
        for each in everything
        if (each.kind, each.synthetic) == (kind, synthetic)
        and each.parts
        and (findings or not each.stills)
    ]
    labelled = [each for each in recordings if each in taught]
    # Under holdout, newcomers take the sides in turn. The first trains, so let that be the one
    # with the most to teach; and deal out those with a finding first, so that each side gets some.
    fullest = max(labelled, key=amount)
    labelled.sort(key=lambda each: (each != fullest, not amount(each)))
    return recordings, {each: taught[each] for each in labelled}
