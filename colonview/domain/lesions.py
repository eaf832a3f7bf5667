"""Where a lesion is seen, and what is known of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from colonview.domain.questions import Answer, Question, plain
from colonview.domain.scheme import Scheme
from colonview.domain.spans import Entries, Span

LESION = "lesion:"
"""Begins the key of a lesion's entry, and its name follows."""
NO_POLYP, PENDING = "no polyp", "pending"
_LEFT = "not removed"
SITE = Question("site", "Site")
SIZE = Question("size_mm", "Size", bounds=(0.1, 300.0), unit="mm")
_PARIS = ("Ip", "Isp", "Is", "IIa", "IIb", "IIc", "IIa+IIc", "IIa+Is", "III")
PARIS = Question(
    "paris", "Paris class", plain(*_PARIS), spellings={f"0{n.lower()}": n for n in _PARIS}
)
REMOVAL = Question(
    "removal",
    "Removal",
    plain("cold snare", "hot snare", "forceps", "EMR", "ESD", "biopsy only", _LEFT),
)
HISTOLOGY = Question(
    "histology",
    "Histology",
    {
        PENDING: PENDING,
        "AD": "adenoma",
        "HP": "hyperplastic polyp",
        "SSL": "sessile serrated lesion",
        "TSA": "traditional serrated adenoma",
        **plain("other", NO_POLYP),
    },
)
LESION_QUESTIONS = (SITE, SIZE, PARIS, REMOVAL, HISTOLOGY)


class Box(NamedTuple):
    """In pixels of the picture as displayed."""

    frame: int
    lesion: str
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Lesion:
    name: str
    """Empty for a span that nobody has described."""
    details: Mapping[str, Answer]
    sightings: tuple[Span, ...]

    @property
    def frame(self) -> int | None:
        """The one that stands for it: the middle of its longest sighting."""
        longest = max(self.sightings, key=lambda span: span.stop - span.start, default=None)
        return longest.middle if longest else None

    @property
    def histology(self) -> str:
        """Empty where none will come."""
        awaited = "" if self.details.get(REMOVAL.key) == _LEFT else PENDING
        return str(self.details.get(HISTOLOGY.key, awaited))


def find_lesions(entries: Entries, findings: Iterable[Span], scheme: Scheme) -> list[Lesion]:
    """In the order of their first sightings, with any unseen ones last."""
    seen: dict[str | int, list[Span]] = {}
    kinds = {label.name for label in scheme.labels if label.lesion}
    for span in findings:
        if span.label in kinds or LESION + span.lesion in entries:
            seen.setdefault(span.lesion or span.id, []).append(span)
    unseen = [key.removeprefix(LESION) for key in entries if key.startswith(LESION)]
    groups = [(spans[0].lesion, spans) for spans in seen.values()]
    groups += [(name, []) for name in unseen if name not in seen]
    return [Lesion(name, entries.get(LESION + name, {}), tuple(spans)) for name, spans in groups]


def describe_lesion(details: Mapping[str, Answer]) -> str:
    """Such as `5 mm, ascending, AD`."""
    size = SIZE.words(details[SIZE.key]) if details.get(SIZE.key) else ""
    return ", ".join(
        filter(None, (size, *(str(details.get(q.key) or "") for q in (SITE, HISTOLOGY))))
    )
