"""What a GitSync would build from, found without building it."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from driftmend.core.objects.owner import Owner
from driftmend.core.render.intent import canonical
from driftmend.owners.gitsync.reading import Surroundings, built
from driftmend.owners.gitsync.spec import spec_of
from driftmend.source.builder import Found
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal
from driftmend.source.settings import Settings
from driftmend.source.snapshot import Snapshot
from driftmend.source.tree import Tree

T = TypeVar("T")

_WORD = re.compile(rb"[\w.-]+")
_COMPOSING = re.compile(rb"namePrefix|nameSuffix|\bname\W*:[^\n,]*\$\{")


@dataclass(slots=True)
class Listing:
    """The files of a snapshot, for one read that builds nothing."""

    _files: Snapshot
    digests: dict[str, bytes] = field(default_factory=dict)
    words: set[bytes] = field(default_factory=set)
    """All in its files and in its spec. They tell which kinds and names it cannot hold."""
    composes_names: bool = False
    """A name may be in none of its files."""
    is_whole: bool = True
    """Its objects follow from these files, and nothing is wrong with finding them."""

    async def read(self, path: str, exclude: Sequence[str], settings: Settings) -> Contents:
        contents = await self._files.read(path, exclude, replace(settings, only_list=self._note))
        self.is_whole &= not (contents.problems or contents.missing)
        return contents

    async def with_tree(self, read: Callable[[Tree], T]) -> T:
        return await self._files.with_tree(read)

    def _note(self, tree: Tree, found: Found) -> None:
        for path, entry in (each for _, inputs in found for each in inputs.files.items()):
            try:
                data = tree.stored(entry)
            except Refusal:  # its build will say why
                data, self.is_whole = b"", False
            self.digests[path] = hashlib.sha256(data).digest()
            self.words |= words_in(data)
            self.composes_names |= bool(_COMPOSING.search(data))
        # A chart's directory lists no files, and a kustomization's remote charts are in none.
        has_charts = b"helmCharts" in self.words or not all(inputs.files for _, inputs in found)
        self.is_whole &= not (has_charts or any(inputs.problems for _, inputs in found))


async def listing_of(sync: Owner, files: Snapshot, around: Surroundings) -> Listing:
    listing = Listing(files)
    listing.words |= words_in(canonical([sync.spec, spec_of(sync).default_namespace]))
    found = await built(sync, listing, around, lenient=True)
    listing.is_whole &= not found.contents.problems
    return listing


def words_in(data: bytes) -> frozenset[bytes]:
    """A file in UTF-16 has the same ones."""
    return frozenset(_WORD.findall(data.replace(b"\0", b"")))
