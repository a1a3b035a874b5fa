"""The README and the pages of the manual, as a Markdown parser reads them."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).parents[2]
_NAMED_INSIDE = re.compile(r"# ([\w./-]+\.\w+)\n")
_NAMED_ABOVE = re.compile(r"`([\w./-]+\.\w+)`:")


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    path: str | None
    """Of the file that it shows: in a comment on its first line, or alone on the line above."""


@dataclass(frozen=True)
class Page:
    file: Path

    @cached_property
    def tokens(self) -> list[Token]:
        return MarkdownIt().enable("table").parse(self.file.read_text())

    @property
    def blocks(self) -> list[Block]:
        found = []
        for index, token in enumerate(self.tokens):
            if token.type in ("fence", "code_block"):
                above = self.tokens[index - 2].content
                name = _NAMED_INSIDE.match(token.content) or _NAMED_ABOVE.fullmatch(above)
                found.append(Block(token.info, token.content, name[1] if name else None))
        return found

    @property
    def anchors(self) -> set[str]:
        """As GitHub makes them."""
        starts = (i for i, token in enumerate(self.tokens) if token.type == "heading_open")
        titles = (self.tokens[index + 1].content.lower() for index in starts)
        return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}

    @property
    def links(self) -> list[str]:
        parts = (part for token in self.tokens for part in token.children or ())
        return [str(to) for part in parts if (to := part.attrGet("href") or part.attrGet("src"))]


README = Page(ROOT / "README.md")
MANUAL = [Page(file) for file in sorted((ROOT / "docs").glob("*.md"))]
PAGES = {page.file.stem: page for page in (README, *MANUAL)}
