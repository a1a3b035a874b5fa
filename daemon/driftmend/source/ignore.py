"""A tree without the files that Flux leaves out of a source."""

import posixpath
import re
from collections.abc import Iterator

from pathspec import GitIgnoreSpec

from driftmend.source.errors import Refusal
from driftmend.source.tree import ROOT, Entry, Layer, Mode, Tree

FILE = ".sourceignore"

_Rule = tuple[re.Pattern[str], bool]
"""What it matches, and whether that is ignored."""


class Ignoring(Layer):
    """Each file is judged by the last rule that matches it or a directory above it.

    So, unlike in Git, a rule can bring back a file from a directory that an earlier one ignores.
    """

    def __init__(self, below: Tree, last: str, reads_files: bool) -> None:
        """`last` has rules that come after those of every `.sourceignore`."""
        super().__init__(below)
        self._last = last
        self._reads_files = reads_files
        self._rules: dict[str | None, list[_Rule]] = {}

    def names(self, folder: Entry) -> list[str]:
        return [name for name in self.below.names(folder) if self.child(folder, name)]

    def child(self, folder: Entry, name: str) -> Entry | None:
        entry = self.below.child(folder, name)
        is_ignored = entry and entry.mode is not Mode.FOLDER and self._ignores(entry)
        return None if is_ignored else entry

    def _ignores(self, entry: Entry) -> bool:
        names, is_ignored = entry.path.split("/"), False
        end = "/" if entry.mode is Mode.SUBMODULE else ""
        for depth, rules in self._rules_above(names):
            ways = ["/".join(names[depth:length]) + "/" for length in range(depth + 1, len(names))]
            ways.append("/".join(names[depth:]) + end)
            for pattern, ignores in rules:
                if any(map(pattern.search, ways)):
                    is_ignored = ignores
        return is_ignored

    def _rules_above(self, names: list[str]) -> Iterator[tuple[int, list[_Rule]]]:
        for depth in range(len(names) if self._reads_files else 0):
            folder = "/".join(names[:depth])
            if folder not in self._rules:
                shown = self.show(posixpath.join(folder, FILE))
                self._rules[folder] = _compiled(self._text_in(folder), shown)
            yield depth, self._rules[folder]
        if None not in self._rules:
            self._rules[None] = _compiled(self._last, "spec.sourceIgnore")
        yield 0, self._rules[None]

    def _text_in(self, folder: str) -> str:
        holder = self.below.find(folder) if folder else ROOT
        entry = holder and self.below.child(holder, FILE)
        if entry is None or entry.mode is not Mode.FILE:
            return ""
        return self.below.read(entry).decode("utf-8-sig", errors="replace")


def _compiled(text: str, place: str) -> list[_Rule]:
    rules = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            patterns = GitIgnoreSpec.from_lines([line]).patterns
        except (ValueError, re.error):
            raise Refusal(f"{place}:{number}: this is not a valid pattern") from None
        rules += [(each.regex, bool(each.include)) for each in patterns if each.regex]
    return rules
