"""Which files have a Git filter, such as git-crypt's, by the repository's `.gitattributes`.

A commit holds such a file as the filter stored it, and we run no filter. `git check-attr` cannot
be asked, as a tree need not be a repository's; nor do these patterns match as `.gitignore`'s do.
"""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from driftmend.core.wording import brief
from driftmend.source.errors import Refusal
from driftmend.source.tree import ROOT, Mode, Tree

_FILE = ".gitattributes"
_MACRO = "[attr]"
_LINE = re.compile(r'\s*(?:"(?P<quoted>(?:[^"\\]|\\.)*)"|(?P<bare>[^\s#]\S*))(?P<states>.*)')
_C_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_GLOB_ESCAPE = re.compile(r"\\(.)|\[\^|\[:(\w+):\]")
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class _Rule(NamedTuple):
    globs: list[str]
    """One for each part of a path, from the directory of its `.gitattributes`."""
    driver: str
    """Empty if the rule takes the filter away."""


class Filters:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._macros: dict[str, str] = {}
        self._rules: dict[str, list[_Rule]] = {}

    def check(self, path: str) -> None:
        """Raises a Refusal if the file has one."""
        if driver := self.of(path):
            raise Refusal(
                f"Git filters are not supported, and {_FILE} gives this file the filter "
                f"{brief(driver)}; commit it without one, or supply its content another way"
            )

    def of(self, path: str) -> str:
        """The last rule that matches counts, and a deeper directory's rules come later."""
        names, driver = path.split("/"), ""
        for depth in range(len(names) if self._tree.is_repository else 0):
            for rule in self._rules_in("/".join(names[:depth])):
                if matches(rule.globs, names[depth:]):
                    driver = rule.driver
        return driver

    def _rules_in(self, folder: str) -> list[_Rule]:
        if folder not in self._rules:
            lines = [(_pattern(line), line["states"].split()) for line in self._lines(folder)]
            for pattern, states in lines if not folder else ():  # only the top may define macros
                if pattern.startswith(_MACRO) and (driver := self._driver(states)) is not None:
                    self._macros[pattern.removeprefix(_MACRO)] = driver
            self._rules[folder] = [
                _Rule(_globs(pattern), driver)
                for pattern, states in lines
                if not pattern.startswith((_MACRO, "!"))
                and (driver := self._driver(states)) is not None
            ]
        return self._rules[folder]

    def _lines(self, folder: str) -> Iterable[re.Match[str]]:
        holder = self._tree.find(folder) if folder else ROOT
        entry = holder and self._tree.child(holder, _FILE)
        if entry is None or entry.mode is not Mode.FILE:  # git follows no link to it
            return ()
        try:
            text = self._tree.read(entry).decode("utf-8-sig", errors="surrogateescape")
        except Refusal as refusal:
            raise Refusal(f"{self._tree.show(posixpath.join(folder, _FILE))}: {refusal}") from None
        return filter(None, map(_LINE.match, text.split("\n")))

    def _driver(self, states: list[str]) -> str | None:
        """None if these attributes say nothing about a filter."""
        for state in reversed(states):
            name, _, value = state.partition("=")
            if name in ("filter", "-filter", "!filter"):
                return value
            if state in self._macros:
                return self._macros[state]
        return None


def _pattern(line: re.Match[str]) -> str:
    def plain(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8)]) if len(code) == 3 else {b"t": b"\t"}.get(code, code)

    if line["bare"]:
        return line["bare"]
    quoted = line["quoted"].encode(errors="surrogateescape")
    return _C_ESCAPE.sub(plain, quoted).decode(errors="surrogateescape")


def _globs(pattern: str) -> list[str]:
    def for_fnmatch(found: re.Match[str]) -> str:
        if found[1]:
            return f"[{found[1]}]" if found[1] in "*?[" else found[1]
        return _CLASSES.get(found[2], "") if found[2] else "[!"

    globs = _GLOB_ESCAPE.sub(for_fnmatch, pattern).removeprefix("/").split("/")
    if "/" not in pattern:
        return ["**", *globs]
    return [*globs, "*"] if globs[-1] == "**" else globs


def matches(globs: list[str], names: list[str]) -> bool:
    if not fnmatchcase(names[-1], globs[-1]):
        return False
    reached = {0}  # how many names the globs so far can have taken
    for glob in globs[:-1]:
        if glob == "**":
            reached = set(range(min(reached, default=len(names)), len(names)))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], glob)}
    return len(names) - 1 in reached
