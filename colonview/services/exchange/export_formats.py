"""The formats that can be exported, and what each cannot hold."""

from typing import NamedTuple


class Format(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    """Of its file; none where it is always a folder."""
    lacks: str
    apiece: bool = False
    """Whether each recording has its own file."""
    sampled: bool = False
    """Whether it has a row a frame, at a rate that can be chosen."""


_SEGMENTS_ONLY = "findings, events, read ranges or authors"
FORMATS = {
    "spans": Format("Spans: a row for each segment or finding", (".csv", ".xlsx", ".json"), ""),
    "frames": Format("Frames: a row for each frame", (".csv",), _SEGMENTS_ONLY, sampled=True),
    "real-colon": Format(
        "REAL-Colon", (".csv",), f"a bare withdrawal, {_SEGMENTS_ONLY}", apiece=True
    ),
    "ms-tcn": Format("MS-TCN, with features and splits", (), _SEGMENTS_ONLY, sampled=True),
    "cvat": Format("CVAT for video 1.1", (".xml",), "times or authors", apiece=True),
    "label-studio": Format("Label Studio", (".json",), "authors or an uneven frame rate"),
    "elan": Format("ELAN", (".eaf",), "authors", apiece=True),
    "webvtt": Format("WebVTT chapters", (".vtt",), "authors", apiece=True),
}


def limits_of(name: str, prediction: bool) -> str:
    if prediction:
        return (
            ""
            if name == "frames"
            else f"Format {name} holds a prediction's spans, and no probabilities."
        )
    lacks = f"Format {name} cannot hold {FORMATS[name].lacks}. " * bool(FORMATS[name].lacks)
    return f"{lacks}Lesions' details and BBPS are in the report, and in no label format."
