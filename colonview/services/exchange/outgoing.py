"""A recording's labels as they leave the project."""

from dataclasses import replace
from functools import cache, partial

from colonview.domain.recording import Recording
from colonview.domain.scheme import READ, TRACKS
from colonview.domain.seen import as_seen, overall_source
from colonview.domain.spans import Span
from colonview.services.labels.viewing import seen_frames
from colonview.services.workspace import Workspace


def labels_to_export(
    workspace: Workspace, recording: Recording, reader: str, sourced: bool
) -> list[Span]:
    """With sources, a segment comes in parts that have one each."""
    scheme, count = workspace.scheme(recording.kind), recording.frame_count
    segments = workspace.segments(recording, reader).joined().spans
    others = [span for track in TRACKS[1:] for span in workspace.spans(recording, track, reader)]
    others = [span for span in others if span.track != READ or scheme.find(span.label)]
    if not sourced:
        return [*segments, *others]
    seen = cache(partial(seen_frames, workspace, recording, reader))
    findings = (span.given_by(overall_source(as_seen([span], count, seen))) for span in others)
    return [*as_seen(segments, count, seen), *findings]


def nameless(span: Span) -> Span:
    """A prediction is often called after its file, and so perhaps after a patient."""
    source = span.source._replace(model=span.source.model and "a model")
    return replace(span, author="").given_by(source)
