"""Format `ms-tcn`: the folder that MS-TCN, ASFormer and their kin train on."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from colonview.domain.errors import ColonviewError
from colonview.domain.import_options import TRIM
from colonview.domain.scheme import SEGMENTS
from colonview.domain.segments import runs
from colonview.domain.timestamps import Frames
from colonview.domain.words import folded
from colonview.formats.documents import check_size
from colonview.formats.format import Content, Files, Format, Layout, Reading
from colonview.formats.given import Given
from colonview.formats.import_state import ImportState, Shape
from colonview.formats.parsed_rows import ParsedRow, place_rows
from colonview.formats.recording_info import Labelled, RecordingInfo

TRUTH, FEATURES, BACKGROUND = "groundTruth", "features", "background"


def identity(name: str) -> str:
    """Their code splits at spaces and dots."""
    return re.sub(r"[^\w\-]", "_", name)


def _write(everything: Sequence[Labelled], _: str) -> Files:
    classes = {
        name: identity(name)
        for each in everything
        for name in each.label_names
        if each.info.scheme.describe(name).track == SEGMENTS
    }
    words = [*classes.values(), BACKGROUND]
    files = {"mapping.txt": [f"{number} {word}" for number, word in enumerate(words)]}
    for each in everything:
        lines = np.array(words, object)[each.segments.classes(list(classes))[each.frames]]
        files[f"{TRUTH}/{identity(each.info.recording.name)}.txt"] = lines.tolist()
    for fold in range(max(len(each.tested) for each in everything)):
        for split, tested in (("train", False), ("test", True)):
            own = (e for e in everything if fold < len(e.tested) and e.tested[fold] == tested)
            names = [f"{identity(each.info.recording.name)}.txt" for each in own]
            files[f"splits/{split}.split{fold + 1}.bundle"] = names
    return {name: ["".join(f"{n}\n" for n in lines).encode()] for name, lines in files.items()}


def read(files: Sequence[Path], state: ImportState) -> None:
    texts = {file.stem: (file.name, _lines(file)) for file in files}
    found = state.match(
        {name: file for name, (file, _) in texts.items()},
        lambda name: Shape(len(texts[name][1]), state.options.rate, set(texts[name][1])),
        alone=len(files) == 1,
    )
    parsed_rows = []
    for name, info in found.items():
        (file, words), count = texts[name], info.recording.frame_count
        edges = np.append(_samples(info, len(words), file, state), count).tolist()
        parsed_rows += [
            ParsedRow(
                file,
                f"line {start + 1}",
                info.recording.name,
                words[start],
                edges[start],
                edges[stop],
                info.rate,
            )
            for start, stop in runs(np.array(words[: len(edges) - 1], object))
            if folded(words[start]) not in ("", BACKGROUND)
        ]
    place_rows(state, parsed_rows)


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


def _samples(info: RecordingInfo, lines: int, file: str, state: ImportState) -> Frames:
    """The frame at which each line starts, and at which the last one stops if that is early."""
    timestamps, name = info.timestamps, info.recording.name
    if lines == timestamps.frame_count:
        return np.arange(lines)
    if rate := state.options.fps:
        if len(frames := timestamps.sample(rate)) < lines:
            state.stumble(TRIM, f"{file}, line {len(frames) + 1}", f"It is past the end of {name}.")
        return frames[: lines + 1]
    likely = round(lines * timestamps.rate / timestamps.frame_count)
    if not (likely and len(frames := timestamps.sample(likely)) == lines):
        raise ColonviewError(
            f"{file} has {lines:,} lines for the {timestamps.frame_count:,} frames of {name}; "
            "give its lines a second with --fps."
        )
    state.note(f"By their number, the lines are {likely} a second, and each runs to the next.")
    return frames


def _recognise(given: Given) -> Reading | None:
    if (path := given.path).is_file():
        return partial(read, [path]) if given.forced or path.parent.name == TRUTH else None
    files = sorted((path if path.name == TRUTH else path / TRUTH).glob("[!.]*.txt"))
    if given.forced and not files:
        raise ColonviewError(f"{path.name} has no {TRUTH} folder with text files.")
    return partial(read, files) if files else None


FORMAT = Format(
    name="ms-tcn",
    title="MS-TCN, with features and splits",
    suffixes=(".txt",),
    holds=frozenset({Content.UNEVEN_RATE, Content.BARE_PHASES}),
    rank=90,
    recognise=_recognise,
    write=_write,
    layout=Layout.FOLDER,
    file_stem=identity,
    row_a_frame=True,
    usual_rate=5,
    features_file=lambda name: f"{FEATURES}/{identity(name)}.npy",
)
