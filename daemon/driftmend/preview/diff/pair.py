"""The base and the head as the user names them, and the branches that the change goes to."""

from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path

from driftmend.core.wording import short
from driftmend.preview.change import Change, Files, locate
from driftmend.preview.checkout import USUAL_BRANCHES
from driftmend.source.errors import SourceError
from driftmend.source.git import clone
from driftmend.source.git.edits import EditedFiles
from driftmend.source.git.repository import GitCache
from driftmend.source.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Pair:
    here: Files
    base: Snapshot
    head: Snapshot
    source: str
    """What is compared, in words."""
    branch: str
    """The one that the change goes to, if the base names one."""
    default_branch: str
    """That of the remote, if the clone knows it."""
    holding_base: frozenset[str]
    """Where the base names no branch, those that it is a commit of."""
    warnings: tuple[str, ...]

    def reached(self, followed: Set[str]) -> set[str]:
        """The refs that the change goes to, given those that the GitSyncs at the top follow.

        A change to `staging` does not reach what follows `main`. But if nothing follows its branch,
        it is a change to another change.
        """
        usual = {"HEAD", self.default_branch} if self.default_branch else {*USUAL_BRANCHES}
        own = usual if not self.branch or self.branch in usual else {self.branch}
        others = (own, usual | own, followed & self.holding_base)
        return next((set(refs) for refs in others if not followed.isdisjoint(refs)), own)


async def pair_of(path: Path, base_ref: str, head_ref: str | None, git: GitCache) -> Pair:
    here = await locate(Change(path))
    if (root := here.root) is None or not here.is_checkout:
        raise SourceError(f"{path} is not in a Git checkout, so it has no base to compare with")
    base, head = [(await here.at(ref, git)).commit for ref in (base_ref, head_ref)]
    assert base is not None
    assert head is not None
    warnings = []
    if await clone.is_behind(root, head.revision, base.revision):
        warnings.append(
            f"{base_ref} has commits that {head_ref or 'HEAD'} lacks, and they are shown as "
            "undone; merge or rebase first"
        )
    what = f"commit {short(head.revision)}" if head_ref else "the working directory"
    where = f"{here.place.path} in " if here.place.path else ""
    branch = await clone.branch_named(root, base_ref)
    return Pair(
        here,
        base,
        head if head_ref else EditedFiles(head, root, await clone.edited_in(root)),
        f"{where}{what} against commit {short(base.revision)}",
        branch,
        await clone.branch_named(root, "refs/remotes/origin/HEAD"),
        frozenset() if branch else await clone.branches_with(root, base.revision),
        tuple(warnings),
    )
