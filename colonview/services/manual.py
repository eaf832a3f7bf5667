"""The manual's pages, and where their links lead."""

import re
from pathlib import Path

import colonview_resources
from colonview.domain.errors import ColonviewError

_PAGE_ROW = re.compile(r"^\| \[([^]]+)\]\(([^)#]+\.md)\) \|", re.MULTILINE)


class Manual:
    """`README.md`, `CHANGELOG.md` and `docs/`: a wheel's copy of them, or the checkout's own."""

    def __init__(self) -> None:
        places = colonview_resources.FOLDER / "manual", colonview_resources.FOLDER.parents[1]
        found = [each for each in places if (each / "docs" / "tutorial.md").is_file()]
        if not found:
            raise ColonviewError("This copy of colonview lacks its manual; install it again.")
        self._root = found[0].resolve()
        self.overview, self._docs = self._root / "README.md", self._root / "docs"
        self.tutorial = self._docs / "tutorial.md"

    def contents(self) -> dict[Path, str]:
        """Each page's title, in the order of the README's table of pages."""
        pages = {self.overview: "Overview"}
        for title, link in _PAGE_ROW.findall(self.overview.read_text(encoding="utf-8")):
            if page := self.file(self.overview, link):
                pages[page] = title
        for page in sorted(self._docs.glob("*.md")):
            pages.setdefault(page, page.stem.capitalize())
        return pages

    def file(self, page: Path, link: str) -> Path | None:
        """The page or picture that a relative link names; None if it is no part of the manual."""
        target = (page.parent / link).resolve()
        inside = target.parent == self._docs or (target.parent, target.suffix) == (
            self._root,
            ".md",
        )
        return target if inside and target.is_file() else None


def anchor_of(heading: str) -> str:
    """What follows the `#` in a link to a heading, as on GitHub."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
