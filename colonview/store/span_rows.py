"""A span as the database holds it: in a row of its own, and as JSON in a change."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from colonview.domain.sources import Source
from colonview.domain.spans import Span


def span_row(span: Span) -> tuple[object, ...]:
    sources = json.dumps(span.sources) if span.sources else ""
    return *span.frames, span.label, span.track, span.author, span.id, span.lesion, sources


def span_of(row: Sequence[Any]) -> Span:
    start, stop, label, track, author, identity, lesion, sources = row
    return Span(start, stop, label, track, author, identity, lesion, _sources(sources))


def dump_spans(spans: Iterable[Span]) -> str:
    return json.dumps(list(map(span_row, spans)))


def load_spans(text: str) -> tuple[Span, ...]:
    return tuple(map(span_of, json.loads(text)))


@lru_cache(256)
def _sources(text: str) -> tuple[tuple[int, Source], ...]:
    return tuple((at, Source(*source)) for at, source in json.loads(text or "[]"))
