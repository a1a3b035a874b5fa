"""What a GitSync would build from, found without building it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from driftmend.core.objects.owner import Owner
from driftmend.core.render.intent import canonical
from driftmend.owners.gitsync.reading import Surroundings, built
from driftmend.source.builder import Found
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal
from driftmend.source.settings import Settings
from driftmend.source.snapshot import Snapshot
from driftmend.source.tree import Tree

T = TypeVar("T")

_WORD = re.compile(rb"[\w.-]+")


@dataclass(slots=True)
class Listing:
    """The files of a snapshot, for one read that builds nothing."""

    _files: Snapshot
    _with_words: bool
    digests: list[tuple[str, str]] = field(default_factory=list)
    words: set[bytes] = field(default_factory=set)
    """All in its files and in its spec. They tell which kinds and names it cannot hold."""

    async def read(self, path: str, exclude: Sequence[str], settings: Settings) -> Contents:
        return await self._files.read(path, exclude, replace(settings, only_list=self._note))

    async def with_tree(self, read: Callable[[Tree], T]) -> T:
        return await self._files.with_tree(read)

    def _note(self, tree: Tree, found: Found) -> None:
        self.digests = [(inputs.file, inputs.digest()) for _, inputs in found]
        entries = {entry for _, inputs in found for entry in inputs.files.values()}
        for entry in entries if self._with_words else ():
            try:
                self.words |= words_in(tree.stored(entry))
            except Refusal:  # its build will say why
                self.digests.append((entry.path, ""))


async def listing_of(
    sync: Owner, files: Snapshot, around: Surroundings, *, with_words: bool
) -> Listing | None:
    """None if only a build can tell, as when a file has been edited or something is wrong."""
    listing = Listing(files, with_words, words=set(words_in(canonical(sync.spec))))
    contents = (await built(sync, listing, around, lenient=True)).contents
    is_sound = not (contents.problems or contents.missing)
    return listing if is_sound and all(digest for _, digest in listing.digests) else None


def words_in(data: bytes) -> frozenset[bytes]:
    """A file in UTF-16 has the same ones."""
    return frozenset(_WORD.findall(data.replace(b"\0", b"")))
