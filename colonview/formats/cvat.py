"""Format `cvat`: CVAT 1.1's XML. Its video kind has no tags, so a span is a full-frame box."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from colonview.domain.errors import ColonviewError
from colonview.domain.sources import (
    IMPORT,
    IMPORTED,
    PERSON,
    SEEN,
    UNSEEN,
    Source,
)
from colonview.formats.documents import whole_number, xml_bytes
from colonview.formats.format import EXACT_SPANS, Content, Files, Format, Layout
from colonview.formats.import_state import ImportState
from colonview.formats.parsed_rows import ParsedRow, place_rows
from colonview.formats.recording_info import Labelled, RecordingInfo

ROOT = "annotations"
_SOURCES = {PERSON: "manual", IMPORT: "file", SEEN: "semi-auto"}
"""All that nobody has seen is `auto`."""
_PROPOSED = {"auto": Source(UNSEEN, "CVAT"), "semi-auto": Source(SEEN, "CVAT")}
_Found = tuple[str, str, int, int, Source]
"""A span's place in the file, its label, its start and stop, and its source."""


def _write(everything: Sequence[Labelled], _: str) -> Files:
    (labelled,) = everything
    info, recording = labelled.info, labelled.info.recording
    count, (width, height) = recording.frame_count, (max(1, n) for n in recording.size)
    root = _holding(Element(ROOT), {"version": "1.1"})
    meta = SubElement(root, "meta")
    facts = {"id": 0, "name": recording.name, "size": count, "mode": "interpolation", "overlap": 0}
    task = _holding(SubElement(meta, "task"), facts | {"start_frame": 0, "stop_frame": count - 1})
    labels = SubElement(task, "labels")
    for name in labelled.label_names:
        colour = info.scheme.describe(name).colour
        _holding(SubElement(labels, "label"), {"name": name, "color": colour, "attributes": ""})
    _holding(SubElement(task, "original_size"), {"width": width, "height": height})
    _holding(meta, {"source": info.file_name})
    box = {"occluded": "0", "keyframe": "1", "xtl": "0.00", "ytl": "0.00", "z_order": "0"}
    box |= {"xbr": f"{width}.00", "ybr": f"{height}.00"}
    for number, span in enumerate(labelled.spans):
        track = SubElement(
            root,
            "track",
            id=str(number),
            label=span.label,
            source=_SOURCES.get(span.source.kind, "auto"),
        )
        for frame in sorted({span.start, span.last, min(span.stop, count - 1)}):
            SubElement(
                track, "box", {"frame": str(frame), "outside": f"{frame == span.stop:d}"} | box
            )
    return {".xml": [xml_bytes(root)]}


def _holding(parent: Element, children: Mapping[str, object]) -> Element:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
    return parent


def read(documents: Mapping[Path, Element], state: ImportState) -> None:
    """Frame numbers are the video's own, whatever the task's start frame and step."""
    parsed_rows, shapes = [], {}
    for path, root in documents.items():
        if len(root.findall("meta/project/tasks/task")) > 1:
            raise ColonviewError(f"{path.name} holds several CVAT tasks; export each on its own.")
        task = root.findtext("meta/task/name") or root.findtext("meta/project/tasks/task/name")
        ours = root.findtext("meta/task/id") == "0"  # CVAT's own tasks count from 1.
        files = [(root.findtext("meta//source") or "").strip()]
        name = state.whose(path.name, [(task or path.stem).strip()], files, firm=ours)
        if not (ours or state.matches(name)) and state.matches(path.stem):
            name = path.stem
        stepped = re.search(r"step\s*=\s*([1-9]\d{0,8})", root.findtext("meta//frame_filter") or "")
        last = root.findtext("meta//stop_frame")
        end = whole_number(last, f"In {path.name}, stop_frame") + 1 if last else None
        shapes[name] = end or 0, None
        frames = _frames_of_images(path, root, state.chosen or state.find(name))
        step = int(stepped[1]) if stepped else 1
        spans = *_tracks(path, root, end), *_tags(root, frames, step, end)
        parsed_rows += [
            ParsedRow(path.name, at, name, label, a, b, source=s) for at, label, a, b, s in spans
        ]
        if any(shape.get("xtl", "0").strip("0.") or shape.get("points") for shape in root.iter()):
            state.note("Shapes were read as the frames that they cover, without their outlines.")
    place_rows(state, parsed_rows, shapes, alone=len(documents) == 1)


def _tracks(path: Path, root: Element, end: int | None) -> Iterator[_Found]:
    for track in root.findall("track"):
        place, label, start = f"track {track.get('id')}", track.get("label", ""), None
        shapes = sorted(
            (
                whole_number(shape.get("frame"), f"{path.name}, {place}: A frame"),
                shape.get("outside") == "1",
            )
            for shape in track
            if shape.tag != "attribute"
        )
        for frame, outside in shapes:
            if outside and start is not None:
                yield place, label, start, max(frame, start + 1), _source(track)
            start = None if outside else frame if start is None else start
        if start is not None:
            yield place, label, start, max(end or 0, shapes[-1][0] + 1), _source(track)


def _source(shape: Element) -> Source:
    return _PROPOSED.get(shape.get("source", ""), IMPORTED)


def _frames_of_images(path: Path, root: Element, info: RecordingInfo | None) -> list[int]:
    """Ids count a task's pictures, which may be a few of ours, or sorted as 1, 10, 2."""
    images = root.findall("image")
    ids = [whole_number(image.get("id"), f"In {path.name}, an image's id") for image in images]
    named = [re.search(r"(\d{1,9})(\.0)?(\.\w+)?$", image.get("name", "")) for image in images]
    numbers = [int(match[1]) for match in named if match]
    if info is None or len(numbers) < len(ids):
        return ids
    places = {number: place for place, number in enumerate(info.numbers.tolist())}
    parts = info.recording.parts
    ours = any(part.path.is_dir() for part in parts)
    if ours and all(number in places for number in numbers):
        return [places[number] for number in numbers]
    if numbers != ids:
        raise ColonviewError(
            f"In {path.name}, the pictures' names and ids give different frames, and "
            f"{info.recording.name} has no such pictures to tell which are right."
        )
    return ids


def _tags(root: Element, places: list[int], step: int, end: int | None) -> Iterator[_Found]:
    """A picture stands for the frames up to the next one that the task shows."""
    seen: dict[tuple[str, Source], set[int]] = {}
    for image, frame in zip(root.findall("image"), places, strict=True):
        for shape in image:
            seen.setdefault((shape.get("label", ""), _source(shape)), set()).add(frame)
    for (label, source), frames in seen.items():
        starts = sorted(frame for frame in frames if frame - step not in frames)
        lasts = sorted(frame for frame in frames if frame + step not in frames)
        for start, last in zip(starts, lasts, strict=True):
            yield (
                f"image {start}",
                label,
                start,
                max(last + 1, min(last + step, end or last + step)),
                source,
            )


FORMAT = Format(
    name="cvat",
    title="CVAT for video 1.1",
    suffixes=(".xml",),
    holds=EXACT_SPANS - {Content.TIMES} | {Content.SOURCES},
    rank=50,
    recognise=lambda given: given.as_xml(ROOT, read),
    write=_write,
    layout=Layout.FILE_EACH,
)
