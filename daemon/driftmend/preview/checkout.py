"""Which addresses and refs mean the files that a command was given, when no cluster can tell."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from driftmend.core.objects.owner import Owner
from driftmend.owners.gitsync.spec import spec_of
from driftmend.preview.change import Files
from driftmend.preview.elsewhere import in_clone
from driftmend.source.git.clone import checked_out
from driftmend.source.git.repository import GitCache
from driftmend.source.git.url import identity, redact, ref_name
from driftmend.source.snapshot import Snapshot

USUAL_BRANCHES = frozenset({"HEAD", "main", "master"})


class TopIsHigherError(Exception):
    """Outside Git, only the paths that resources name tell where the repository begins."""

    def __init__(self, top: Path) -> None:
        self.top = top


@dataclass(slots=True)
class Checkout:
    here: Files
    snapshot: Snapshot
    git: GitCache
    warn: Callable[[str], None]
    follows: bool
    """Without it, no address means this folder."""
    refs: set[str] = field(default_factory=lambda: set(USUAL_BRANCHES))
    """Those that the files stand for."""
    is_topic: bool = False
    """They are to be merged into one of `refs`, so the branch that is checked out is not one."""
    _addresses: list[str] = field(default_factory=list)
    _answers: dict[str, Snapshot | None] = field(default_factory=dict)

    def add(self, repo: str, ref: str | None) -> None:
        self._addresses.append(repo)
        if not self.is_topic:
            self.refs.add(ref or "HEAD")

    def is_this(self, repo: str, path: str) -> bool:
        """A fork or a mirror has the same name. With no remote, a path that exists has to do."""
        known = (*self.here.place.addresses, *self._addresses)
        if identity(repo) in map(identity, known):
            return True
        is_namesake = _name(repo) in map(_name, known)
        is_alone = all(os.path.isabs(each) for each in known) and not os.path.isabs(repo)
        if is_namesake or (is_alone and path.strip("./") and self._has(path)):
            self.warn(f"{redact(repo)} is taken for this repository")
            self._addresses.append(repo)
            return True
        return False

    async def files(self, repo: str, ref: str | None, path: str) -> Snapshot | None:
        if not (self.follows and self.is_this(repo, path)):
            return None
        name = ref_name(ref)
        if name not in self.refs and name not in self._answers:
            self._answers[name] = await self._of_ref(name)
        files = self.snapshot if name in self.refs else self._answers[name]
        if files is self.snapshot:
            self._has(path)
        return files

    async def files_of(self, sync: Owner) -> Snapshot | None:
        spec = spec_of(sync)
        return await self.files(spec.repo, spec.ref, spec.path)

    async def _of_ref(self, name: str) -> Snapshot | None:
        root = self.here.root
        if root is None or not self.here.is_checkout:
            return None
        if not self.is_topic and name == await checked_out(root):
            return self.snapshot
        return await in_clone(self.here, name, self.git)

    def _has(self, path: str) -> bool:
        root, way = self.here.root, path.strip("/")
        assert root is not None
        if ".." in way.split("/") or os.path.exists(root / way):
            return ".." not in way.split("/")
        for above in () if self.here.is_checkout else root.parents[:-1]:
            if os.path.exists(above / way):
                raise TopIsHigherError(above)
        return False


def _name(address: str) -> str:
    return posixpath.basename(identity(address)).lower()
