"""What the reader needs of a builder, which turns a file or a directory into objects.

A builder sees files only through the `Tree`, and its result must follow from its `Inputs`
alone: while their digest stays the same, the reader uses the earlier result again.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from driftmend.core.problems import Problem
from driftmend.source.contents import Contents
from driftmend.source.tree import Entry, Tree


@dataclass(slots=True)
class Inputs:
    """What one build needs."""

    entry: Entry
    """The file or directory that is built."""
    file: str
    """The file that stands for the build in messages, as the user sees it."""
    files: dict[str, Entry] = field(default_factory=dict)
    """Each under the path at which the build will look for it."""
    links: dict[str, str] = field(default_factory=dict)
    """The symlinks to directories on the way to those files, with their targets."""
    includes: set[str] = field(default_factory=set)
    """Files and directories whose objects arrive through this build, and so not by themselves."""
    settings: list[str] = field(default_factory=list)
    """Whatever else the result follows from."""
    problems: list[Problem] = field(default_factory=list)
    unused_warning: str = ""
    """Marks a mere part of other builds. Unless the path names it, it gives only this warning."""

    def digest(self) -> str:
        """Empty if the result must not be cached."""
        if self.problems or not all(entry.version for entry in self.files.values()):
            return ""
        parts = sorted(self.files.items()), sorted(self.links.items()), self.settings
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


class Built(NamedTuple):
    contents: Contents
    size: int = 0
    """Bytes of source text."""
    repeatable: bool = True
    """False if the same inputs may give another result, as after a timeout."""


class Deferred(NamedTuple):
    """A build that runs a program. It runs on the event loop, where it can be cancelled."""

    run: Callable[[], Awaitable[Built]]
    size: int
    """Bytes that it holds until then."""


InputsT = TypeVar("InputsT", bound=Inputs)


class Builder(ABC, Generic[InputsT]):
    """Its methods run in the reader's thread, so they may block. They may raise a Refusal."""

    endings: tuple[str, ...] = ()
    """Of the files in a directory, builders are offered only those with a builder's ending."""
    markers: tuple[str, ...] = ()
    """A path that names one of these files means the directory around it."""

    @abstractmethod
    def inputs(self, tree: Tree, entry: Entry, path: str) -> InputsT | None:
        """None if the entry is not for this builder. `path` leads to it, links not resolved."""

    @abstractmethod
    def build(self, tree: Tree, inputs: InputsT) -> Built | Deferred: ...

    def has_links(self, contents: Contents) -> bool:
        """Whether, once all is built, some objects name files that `link` must read."""
        return False

    def link(self, tree: Tree, contents: Contents, top: str) -> Contents:
        return contents


Found = list[tuple[Builder[Any], Inputs]]
Combine = Callable[[Tree, Entry, Found], Found]
"""Given what the path names and all builds found below it, the builds to run instead."""
