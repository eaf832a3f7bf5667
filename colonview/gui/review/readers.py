"""Whose labels are being edited, and the second reader's that lie beside the reference."""

from typing import TYPE_CHECKING

from colonview.services.labels.second_reading import SecondOpinion, reader_named
from colonview.store.labels import REFERENCE

if TYPE_CHECKING:
    from colonview.gui.review.review import Review


class Readers:
    def __init__(self, review: "Review") -> None:
        self._review, self._workspace = review, review.project.workspace
        self._usual_author = self._workspace.author
        self._setting = f"blind.{self._usual_author}"
        self.own = REFERENCE
        """A second reader who is labelling blind. It outlasts the window, so they never glimpse."""
        self.names: list[str] = []
        """The second readers of the open recording."""
        self.second: SecondOpinion | None = None
        self._wish = ""
        self._become(self._workspace.database.setting(self._setting, REFERENCE))

    def read_blind(self, name: str | None) -> None:
        """With no name, go back to the reference."""
        reader = reader_named(self._workspace, name, new=True)
        self._workspace.database.set_setting(self._setting, reader)
        self._wish = self.own
        self._become(reader)
        self._review.open(self._review.recording)
        self._review.project.reload()

    def compare_with(self, name: str) -> None:
        self._wish = name
        self._review.reload_labels()

    def reload(self) -> None:
        recording, self.second = self._review.recording, None
        self.names = (
            self._workspace.labels.readers(recording.id) if recording and not self.own else []
        )
        if recording and self.names:
            name = self._wish if self._wish in self.names else self.names[0]
            self.second = SecondOpinion(self._workspace, recording, name)

    def follow_edit(self) -> None:
        if self.second:
            self.reload()

    def _become(self, reader: str) -> None:
        self.own, self._workspace.author = reader, reader or self._usual_author
