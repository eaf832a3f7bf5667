"""Where each person left off in a project."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.services.workspace import Workspace


@dataclass
class Bookmark:
    recording: int | None = None
    frames: dict[str, int] = field(default_factory=dict)
    """By the recording's id, as JSON has it."""
    awaited: list[str] = field(default_factory=list)
    """The jobs that were running, whose outcome is still news."""

    @classmethod
    def load(cls, workspace: Workspace) -> "Bookmark":
        return cls(**workspace.database.setting(_key(workspace), {}))

    def save(self, workspace: Workspace) -> None:
        """A project that cannot be written to can still be looked at."""
        with suppress(ColonviewError):
            if self != self.load(workspace):
                workspace.database.set_setting(_key(workspace), asdict(self))

    def frame_in(self, recording: Recording) -> int:
        return min(self.frames.get(str(recording.id), 0), recording.frame_count - 1)

    def place(self, recording: Recording, frame: int) -> None:
        self.recording, self.frames[str(recording.id)] = recording.id, frame


def _key(workspace: Workspace) -> str:
    return f"bookmark.{workspace.author}"
