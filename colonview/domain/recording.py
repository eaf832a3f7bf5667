"""A recording as a project knows it, whether or not its pictures are at hand."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Part:
    """A video file or a folder of pictures, with a digest that recognises its content."""

    path: Path
    fingerprint: str


@dataclass(frozen=True, kw_only=True)
class Recording:
    id: int
    name: str
    kind: str
    patient: str
    centre: str
    parts: tuple[Part, ...]
    frame_count: int
    width: int
    height: int
    duration: int | None
    """In nanoseconds; None where the frame rate is not known."""
    synthetic: bool = False

    @property
    def digest(self) -> str:
        """Stands for the pictures, whatever they are called and wherever they lie."""
        content = " ".join(part.fingerprint for part in self.parts) or str(self.id)
        return hashlib.sha256(content.encode()).hexdigest()[:24]
