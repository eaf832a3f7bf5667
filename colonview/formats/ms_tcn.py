"""Format `ms-tcn`: the folder that MS-TCN, ASFormer and their kin train on."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from colonview.domain.errors import ColonviewError
from colonview.domain.scheme import SEGMENTS, fold
from colonview.domain.segments import runs
from colonview.domain.timetable import Frames
from colonview.formats.claims import Claim, place_claims
from colonview.formats.documents import check_size
from colonview.formats.intake import TRIM, Intake, Shape
from colonview.formats.subject import Labelled, Subject

TRUTH, FEATURES, BACKGROUND = "groundTruth", "features", "background"


def identity(name: str) -> str:
    """Their code splits at spaces and dots."""
    return re.sub(r"[^\w\-]", "_", name)


def files_of(
    everything: Sequence[Labelled], folds: Sequence[Mapping[str, bool]]
) -> dict[str, bytes]:
    """Each fold says of every recording, by name, whether it is tested."""
    classes = {
        name: identity(name)
        for each in everything
        for name in each.label_names
        if each.subject.scheme.describe(name).track == SEGMENTS
    }
    words = [*classes.values(), BACKGROUND]
    files = {"mapping.txt": [f"{number} {word}" for number, word in enumerate(words)]}
    for each in everything:
        lines = np.array(words, object)[each.segments.classes(list(classes))[each.frames]]
        files[f"{TRUTH}/{identity(each.subject.recording.name)}.txt"] = lines.tolist()
    for number, fold_of in enumerate(folds, 1):
        for side, tested in (("train", False), ("test", True)):
            names = [f"{identity(name)}.txt" for name in fold_of if fold_of[name] == tested]
            files[f"splits/{side}.split{number}.bundle"] = names
    return {name: "".join(f"{line}\n" for line in lines).encode() for name, lines in files.items()}


def label_files(path: Path) -> list[Path]:
    """Of the whole folder, its `groundTruth`, or one file in that."""
    if path.is_file():
        return [path] * (path.parent.name == TRUTH)
    return sorted((path if path.name == TRUTH else path / TRUTH).glob("[!.]*.txt"))


def read(files: Sequence[Path], intake: Intake) -> None:
    texts = {file.stem: (file.name, _lines(file)) for file in files}
    found = intake.match(
        {name: file for name, (file, _) in texts.items()},
        lambda name: Shape(len(texts[name][1]), intake.choices.rate, set(texts[name][1])),
        alone=len(files) == 1,
    )
    claims = []
    for name, subject in found.items():
        (file, words), count = texts[name], subject.recording.frame_count
        edges = np.append(_samples(subject, len(words), file, intake), count).tolist()
        claims += [
            Claim(
                file,
                f"line {start + 1}",
                subject.recording.name,
                words[start],
                edges[start],
                edges[stop],
                subject.rate,
            )
            for start, stop in runs(np.array(words[: len(edges) - 1], object))
            if fold(words[start]) not in ("", BACKGROUND)
        ]
    place_claims(intake, claims)


def _lines(file: Path) -> list[str]:
    check_size(file)
    try:
        lines = [
            line.strip() for line in file.read_text(encoding="utf-8-sig").rstrip().splitlines()
        ]
    except UnicodeDecodeError as error:
        raise ColonviewError(f"{file.name} is not UTF-8 text.") from error
    if not lines:
        raise ColonviewError(f"{file.name} is empty.")
    return lines


def _samples(subject: Subject, lines: int, file: str, intake: Intake) -> Frames:
    """The frame at which each line starts, and at which the last one stops if that is early."""
    timetable, name = subject.timetable, subject.recording.name
    if lines == timetable.frame_count:
        return np.arange(lines)
    if rate := intake.choices.fps:
        if len(frames := timetable.sample(rate)) < lines:
            intake.stumble(
                TRIM, f"{file}, line {len(frames) + 1}", f"It is past the end of {name}."
            )
        return frames[: lines + 1]
    likely = round(lines * timetable.rate / timetable.frame_count)
    if not (likely and len(frames := timetable.sample(likely)) == lines):
        raise ColonviewError(
            f"{file} has {lines:,} lines for the {timetable.frame_count:,} frames of {name}; "
            "give its lines a second with --fps."
        )
    intake.note(f"By their number, the lines are {likely} a second, and each runs to the next.")
    return frames
