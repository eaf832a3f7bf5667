"""From what a file says, in its own words and units, to spans on a recording's frames."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from colonview.domain.errors import ColonviewError
from colonview.domain.scheme import SEGMENTS, Label, fold
from colonview.domain.segments import Segments
from colonview.domain.spans import Span
from colonview.domain.timecode import format_time
from colonview.domain.timetable import SECOND
from colonview.formats.intake import LATER_WINS, TRIM, Intake, Shape
from colonview.formats.subject import Subject

TIME = Fraction(SECOND)
MOST_CLAIMS = 500_000
_ASSUMED_RATE = Fraction(25)


class Claim(NamedTuple):
    file: str
    place: str
    """Such as `row 3`."""
    recording: str
    label: str
    start: int
    stop: int | None
    """Half-open. With none, a segment runs to the next, and anything else is one frame."""
    rate: Fraction | None = None
    """Its units in a second: `TIME` for times, and None for the recording's own frames."""
    track: str = ""
    author: str = ""
    times: tuple[tuple[int, int], ...] = ()
    """Those that stand beside its frames, each with how far it may have been rounded."""

    @property
    def where(self) -> str:
        return f"{self.file}, {self.place}"


def place_claims(
    intake: Intake,
    claims: Sequence[Claim],
    shapes: Mapping[str, tuple[int, Fraction | None]] | None = None,
    *,
    alone: bool = False,
) -> None:
    """`shapes` are the frame counts and rates of those recordings for which a file gives them."""
    if len(claims) > MOST_CLAIMS:
        raise ColonviewError(f"{claims[0].file} is over the limit of {MOST_CLAIMS:,} spans.")
    named: dict[str, list[Claim]] = {}
    for claim in claims:
        named.setdefault(claim.recording, []).append(claim)

    def shape_of(name: str) -> Shape:
        return _shape(intake, named[name], *(shapes or {}).get(name, (0, None)))

    grouped: dict[Subject, list[Claim]] = {}
    places = {name: own[0].where for name, own in named.items()}
    for name, subject in intake.match(places, shape_of, alone=alone).items():
        grouped.setdefault(subject, []).extend(named[name])
    for subject, own in grouped.items():
        intake.rows += len(own)
        intake.spans[subject] = _spans(intake, subject, own)


def _shape(intake: Intake, claims: Sequence[Claim], count: int, rate: Fraction | None) -> Shape:
    units = {claim.rate for claim in claims}
    rate = intake.choices.rate or rate or next(iter(units - {None, TIME}), None)
    if rate is None and TIME in units:
        rate = _ASSUMED_RATE
        intake.note(
            f"Added recordings count {rate} frames a second, since the file gives no rate; "
            "--fps sets another."
        )
    ends = (
        (claim.stop or claim.start + 1) * (rate / claim.rate if rate and claim.rate else 1)
        for claim in claims
    )
    return Shape(count or math.ceil(max(ends)), rate, {claim.label for claim in claims})


def _spans(intake: Intake, subject: Subject, claims: Sequence[Claim]) -> list[Span]:
    count, placed = subject.recording.frame_count, []
    for claim in claims:
        label = intake.label(claim.label, subject.scheme, claim.where)
        try:
            _check_track(claim, label if label == subject.scheme.find(claim.label) else None)
            placed.append((claim, label, *_frames(intake, subject, claim)))
        except ColonviewError as error:
            raise ColonviewError(f"{claim.where}: {error}") from error
    # A skipped row still ends the segment before it.
    starts = sorted(start for _, label, start, _ in placed if not label or label.track == SEGMENTS)
    segments, others = [], []
    for claim, label, start, stop in placed:
        if label is None or start >= count:
            continue
        if stop is None:
            following = starts[(after := bisect_right(starts, start)) : after + 1] or [count]
            stop = min(following[0], count) if label.track == SEGMENTS else start + 1
        span = Span(start, stop, label.name, label.track, claim.author)
        if label.track == SEGMENTS:
            segments.append((span, claim))
        else:
            others.append(span)
    return [*_partition(intake, count, segments), *others]


def _check_track(claim: Claim, label: Label | None) -> None:
    if label and claim.track and fold(claim.track).rstrip("s") != label.track.rstrip("s"):
        raise ColonviewError(f"'{label.name}' belongs on track {label.track}, not {claim.track}.")


def _frames(intake: Intake, subject: Subject, claim: Claim) -> tuple[int, int | None]:
    timetable, name, count = (
        subject.timetable,
        subject.recording.name,
        subject.recording.frame_count,
    )
    start, stop, rate = claim.start, claim.stop, claim.rate or intake.choices.rate
    if rate is None or (rate != TIME and subject.counts_at(rate)):
        if stop is not None and stop <= start:
            raise ColonviewError(f"The last frame, {stop - 1}, comes before the first, {start}.")
        if (last := max(start, (stop or 0) - 1)) >= count:
            problem = f"Frame {last} is outside {name}, whose frames are 0 to {count - 1}."
            intake.stumble(TRIM, claim.where, problem)
        elif timetable.known and subject.recording.id >= 0:
            for edge, (time, slack) in zip((start, stop or 0), claim.times, strict=False):
                near = range(
                    timetable.edge_at(time - slack) - 1, timetable.edge_at(time + slack) + 2
                )
                if edge not in near:
                    raise ColonviewError(
                        f"{format_time(time, exact=True)} is frame {timetable.edge_at(time)}, and "
                        "the row's frames say otherwise; empty either its frames or its times."
                    )
        return start, stop and min(stop, count)
    if not timetable.known:
        raise ColonviewError(f"{name} has no known frame rate, so give frames instead of times.")
    begins, ends = (
        math.ceil(each * SECOND / rate) for each in (start, start if stop is None else stop)
    )
    # Someone who types whole seconds rounds the recording's end up.
    if begins >= timetable.duration or ends > timetable.duration + SECOND:
        problem = (
            f"{format_time(max(begins, ends), exact=True)} is past the end of {name}, which lasts "
            f"{format_time(timetable.duration, exact=True)}."
        )
        intake.stumble(TRIM, claim.where, problem)
    first, after = timetable.edge_at(begins), timetable.edge_at(ends)
    if stop is not None and after <= first < count:
        if ends < begins:
            raise ColonviewError("The end must follow the start.")
        after = first + 1  # A moment, such as a photograph's, is the frame on screen then.
    return first, None if stop is None else after


def _partition(intake: Intake, count: int, segments: list[tuple[Span, Claim]]) -> Sequence[Span]:
    """Where spans overlap, the one that starts later lies on top."""
    layers: list[list[Span]] = []
    longest: tuple[Span, Claim] | None = None
    for span, claim in sorted(segments, key=lambda pair: pair[0].start):
        if longest and span.start < longest[0].stop:
            other = longest[1].place if longest[1].file == claim.file else longest[1].where
            problem = f"It overlaps {other}, and frame {span.start} can have only one segment."
            intake.stumble(LATER_WINS, claim.where, problem)
        if not layers or span.start < layers[-1][-1].stop:
            layers.append([])
        layers[-1].append(span)
        longest = longest if longest and longest[0].stop >= span.stop else (span, claim)
    track = Segments(count)
    for layer in layers if intake.choices.later_wins else layers[:1]:
        track = track.paint(layer)
    return track.spans
