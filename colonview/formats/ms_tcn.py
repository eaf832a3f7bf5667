"""Format `ms-tcn`: the folder that MS-TCN, ASFormer and their kin train on."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colonview.domain.arrays import as_numbers
from colonview.domain.errors import ColonviewError
from colonview.domain.import_options import TRIM
from colonview.domain.scheme import SEGMENTS
from colonview.domain.segments import runs
from colonview.domain.splits import TEST, TRAINING, VALIDATION
from colonview.domain.timestamps import Frames
from colonview.domain.words import folded, listed
from colonview.formats.documents import check_size, read_array
from colonview.formats.format import Content, Files, Format, Layout, Reading
from colonview.formats.given import Given
from colonview.formats.import_state import ImportState, Shape
from colonview.formats.parsed_rows import ParsedRow, place_rows
from colonview.formats.recording_info import Labelled, RecordingInfo

TRUTH, FEATURES, SPLITS, BACKGROUND = "groundTruth", "features", "splits", "background"
_BUNDLE = re.compile(
    r"(?i)(train|val|test)[a-z]*(?:[._-](?:split|fold)?(\d{1,4}))?\.(?:bundle|txt)"
)
_SPLIT_NAMES = {"train": TRAINING, "val": VALIDATION, "test": TEST}
_SPARE_SAMPLES = 16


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
            files[f"{SPLITS}/{split}.split{fold + 1}.bundle"] = names
    return {name: ["".join(f"{n}\n" for n in lines).encode()] for name, lines in files.items()}


def read(files: Sequence[Path], state: ImportState, folder: Path | None = None) -> None:
    """A whole `folder` also brings its features and splits, and any recording that has features."""
    texts = {file.stem: (file.name, _lines(file)) for file in files}
    folder = None if state.as_prediction else folder
    arrays = {file.stem: file for file in folder.glob(f"{FEATURES}/[!.]*.npy")} if folder else {}
    if arrays.keys() >= texts.keys() and not state.chosen:
        state.options = replace(state.options, add_missing=True)
    found = state.match(
        {name: file for name, (file, _) in texts.items()},
        lambda name: Shape(len(texts[name][1]), state.options.rate, set(texts[name][1])),
        alone=len(files) == 1,
    )
    parsed_rows = []
    for name, info in found.items():
        (file, words), count = texts[name], info.recording.frame_count
        frames = _samples(info, len(words), file, state)
        edges = np.append(frames, count).tolist()
        if name in arrays:
            state.features[info] = _features(arrays[name], frames[: len(words)], len(words))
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
    if folder:
        state.features_name = folder.resolve().name
        state.folds = _folds(folder / SPLITS, found, texts)
    if lacking := sorted(arrays.keys() - texts.keys()):
        state.note(f"Features without ground truth were passed over: {listed(lacking)}.")


def _features(file: Path, frames: Frames, lines: int) -> tuple[Frames, Callable[[], NDArray[Any]]]:
    """They are saved as (width, samples). Their own code also passes over a few spare samples."""
    shape = as_numbers(read_array(file), file.name).shape
    axis = min((1, 0), key=lambda each: abs(shape[each] - lines)) if len(shape) == 2 else 0
    if len(shape) != 2 or abs(shape[axis] - lines) > _SPARE_SAMPLES:
        raise ColonviewError(f"{file.name} has the shape {shape}, for {lines:,} lines of labels.")
    frames = frames[: shape[axis]]
    return frames, lambda: np.moveaxis(read_array(file).reshape(shape), axis, 0)[: len(frames)]


def _folds(
    folder: Path, found: Mapping[str, RecordingInfo], names: Collection[str]
) -> list[dict[RecordingInfo, str]]:
    folds: dict[int, dict[RecordingInfo, str]] = {}
    for file in sorted(folder.glob("[!.]*")):
        if not (match := _BUNDLE.fullmatch(file.name)):
            continue
        fold, split = folds.setdefault(int(match[2] or 0), {}), _SPLIT_NAMES[match[1].lower()]
        for line in filter(None, _lines(file, needed=False)):
            name = line.replace("\\", "/").rpartition("/")[2].removesuffix(".txt")
            if name not in names:
                raise ColonviewError(f"{file.name} lists {line}, which {TRUTH} lacks.")
            if name in found and fold.setdefault(found[name], split) != split:
                raise ColonviewError(
                    f"{file.name} lists {line}, which is also for {fold[found[name]]}."
                )
    return [folds[number] for number in sorted(folds) if folds[number]]


def _lines(file: Path, needed: bool = True) -> list[str]:
    check_size(file)
    try:
        lines = [
            line.strip() for line in file.read_text(encoding="utf-8-sig").rstrip().splitlines()
        ]
    except UnicodeDecodeError as error:
        raise ColonviewError(f"{file.name} is not UTF-8 text.") from error
    if needed and not lines:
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
    return partial(read, files, folder=None if path.name == TRUTH else path) if files else None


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
