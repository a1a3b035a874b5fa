"""What a GitSync says about how its path is read: layers over the tree, and builders' settings."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from driftmend.core.objects.identity import Json
from driftmend.source.build import builders
from driftmend.source.build.kustomize import Kustomize
from driftmend.source.build.overlay import overlaid
from driftmend.source.builder import Combine, Found
from driftmend.source.charts.store import ChartStore
from driftmend.source.contents import Contents
from driftmend.source.ignore import Ignoring
from driftmend.source.memo import Memo
from driftmend.source.reader import read_tree
from driftmend.source.remote.layer import Fetcher, Mounted, Mounts, UnfetchedError
from driftmend.source.sops.decryptor import Decryptor
from driftmend.source.sops.layer import Decrypting
from driftmend.source.tree import Entry, Tree


@dataclass(frozen=True, slots=True)
class Settings:
    overlay: Json = field(default_factory=dict)
    """Fields to add to the path's kustomization. A path that has none gets one."""
    has_variables: bool = False
    """A name may hold a variable, so objects are checked once those are replaced."""
    decryptor: Decryptor | None = None
    may_stay_sealed: bool = False
    """Without a decryptor, an encrypted file is read with placeholders, and not refused."""
    ignore: str = ""
    reads_sourceignore: bool = False
    fetcher: Fetcher | None = None
    remote_bases: Sequence[str] = ()
    edits: Callable[[Tree], Tree] | None = None
    """Lays a working directory's uncommitted files over the commit."""
    only_list: Callable[[Tree, Found], None] | None = None
    """It is told what would be built, and nothing is."""

    def layered(self, tree: Tree) -> Tree:
        if self.edits:
            tree = self.edits(tree)
        if self.ignore or self.reads_sourceignore:
            tree = Ignoring(tree, self.ignore, self.reads_sourceignore)
        if self.decryptor or self.may_stay_sealed:
            tree = Decrypting(tree, self.decryptor)
        return tree


AS_IT_IS = Settings()


async def read_with(
    settings: Settings,
    tree: AbstractContextManager[Tree],
    top: str,
    exclude: Sequence[str],
    charts: ChartStore,
    memo: Memo,
) -> Contents:
    using = builders(charts, has_variables=settings.has_variables)
    kustomize = next(builder for builder in using if isinstance(builder, Kustomize))
    overlay = partial(overlaid, kustomize, settings.overlay) if settings.overlay else None
    combine = partial(_listed, settings.only_list, overlay) if settings.only_list else overlay
    mounts = Mounts(settings.fetcher, settings.remote_bases) if settings.fetcher else None
    memo = settings.decryptor.memo if settings.decryptor else memo
    while True:
        try:
            layers = _Layers(tree, settings, mounts)
            return await read_tree(layers, top, exclude, using, memo, combine)
        except UnfetchedError as wanted:
            assert mounts is not None
            await mounts.fetch(wanted.address)


def _listed(
    tell: Callable[[Tree, Found], None],
    overlay: Combine | None,
    tree: Tree,
    top: Entry,
    found: Found,
) -> Found:
    tell(tree, overlay(tree, top, found) if overlay else found)
    return []


@dataclass(slots=True)
class _Layers(AbstractContextManager[Tree]):
    """A read enters its tree more than once."""

    below: AbstractContextManager[Tree]
    settings: Settings
    mounts: Mounts | None
    _mounted: Mounted | None = None

    def __enter__(self) -> Tree:
        tree = self.settings.layered(self.below.__enter__())
        self._mounted = Mounted(tree, self.mounts) if self.mounts else None
        return self._mounted or tree

    def __exit__(self, *error: Any) -> None:
        if self._mounted:
            self._mounted.close()
        self.below.__exit__(*error)
