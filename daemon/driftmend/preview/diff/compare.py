"""Finds the two sides of a diff, expands both until nothing more is affected, and compares them."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from driftmend.core.objects.identity import GITSYNC, Json, Key
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.claims import empty_claims
from driftmend.core.plan.preview import Comparison, Preview
from driftmend.core.wording import short
from driftmend.engine.engine import Engine
from driftmend.preview.change import Change, Files, locate
from driftmend.preview.checkout import USUAL_BRANCHES, Checkout
from driftmend.preview.diff.affected import Spread
from driftmend.preview.diff.branches import Branches
from driftmend.preview.diff.leads import Leads
from driftmend.preview.diff.remarks import Remarks
from driftmend.preview.diff.side import Shared, Side
from driftmend.preview.expansion import root_of
from driftmend.preview.matching import ref_name
from driftmend.source.charts.store import ChartStore
from driftmend.source.contents import Contents
from driftmend.source.errors import SourceError
from driftmend.source.folder import CheckoutTree
from driftmend.source.git.clone import branch_named, is_behind, unedited_in
from driftmend.source.git.repository import GitCache
from driftmend.source.memo import Memo
from driftmend.source.settings import Settings, read_with
from driftmend.source.snapshot import Snapshot
from driftmend.source.tree import Tree, leaving, plain

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Pair:
    """The files of the base and of the head."""

    base: Files
    head: Files
    head_snapshot: Snapshot
    branch: str
    """The one that the change goes to, if the base names one."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _WorkingFolder:
    tree: CheckoutTree
    charts: ChartStore
    memo: Memo

    async def read(self, path: str, exclude: Sequence[str], settings: Settings) -> Contents:
        if problem := leaving(path):
            return Contents(problems=(problem,))
        tree = nullcontext(self.tree)
        return await read_with(settings, tree, plain(path), exclude, self.charts, self.memo)

    async def with_tree(self, read: Callable[[Tree], T]) -> T:
        return await asyncio.to_thread(read, self.tree)


async def pair_of(path: Path, base_ref: str, head_ref: str | None, git: GitCache) -> Pair:
    here = await locate(Change(path))
    if here.root is None or not here.is_checkout:
        raise SourceError(f"{path} is not in a Git checkout, so it has no base to compare with")
    base = await here.at(base_ref, git)
    assert base.commit is not None
    if head_ref:
        head = await here.at(head_ref, git)
        snapshot = head.snapshot(git)
    else:
        head, unedited = await asyncio.gather(here.as_committed(), unedited_in(here.root))
        tree = CheckoutTree(here.root, head.ignored, unedited)
        snapshot = _WorkingFolder(tree, git.charts, base.commit.repository.memo)
    warnings = []
    if await is_behind(here.root, head.revision or "HEAD", base.commit.revision):
        warnings.append(
            f"{base_ref} has commits that {head_ref or 'HEAD'} lacks, and they are shown as "
            "undone; merge or rebase first"
        )
    return Pair(base, head, snapshot, await branch_named(here.root, base_ref), tuple(warnings))


async def compared(pair: Pair, spec: Json, engine: Engine, git: GitCache) -> Preview:
    """`spec` has the fields of the GitSync that reads the path."""
    shared, warnings = Shared(engine, Leads(engine)), list(pair.warnings)
    base, head = await _sides(pair, spec, shared, git, warnings.append)
    path = pair.head.place.path
    if base.top.missing and head.top.missing:
        raise SourceError(f"neither the base nor the head has the path {path}")
    await Spread(base, head, shared).follow()

    remarks = Remarks(base, head, shared.affected, warnings)
    roots = await Branches(base, head, engine, remarks).roots()
    what = f"commit {short(pair.head.revision)}" if pair.head.revision else "the working folder"
    source = f"{path} in " * bool(path) + f"{what} against commit {short(pair.base.revision or '')}"
    found = Preview(tuple(roots), Comparison.OFFLINE, (), source, remarks.unknown)
    return replace(
        found, warnings=tuple(dict.fromkeys([*warnings, *map(str, empty_claims(found))]))
    )


async def _sides(
    pair: Pair, spec: Json, shared: Shared, git: GitCache, warn: Callable[[str], None]
) -> tuple[Side, Side]:
    """Each with its top level. The base comes first, as the head shares its builds."""
    root, is_topic = root_of(pair.head.place, spec), bool(pair.branch)

    async def side(files: Files, snapshot: Snapshot, refs: set[str], base: Side | None) -> Side:
        made = Side(shared, Checkout(files, snapshot, git, warn, True, refs, is_topic), root, base)
        await made.expand()
        return made

    # A change to `staging` does not reach what follows `main`. But if nothing follows its branch,
    # it is a change to another change.
    usual = {*USUAL_BRANCHES, *filter(None, [pair.branch])}
    refs = {pair.branch} if is_topic and pair.branch not in USUAL_BRANCHES else usual
    base = await side(pair.base, pair.base.snapshot(git), set(refs), None)
    named = {ref for key in base.owners if (ref := _ref_here(base, key))}
    if named and named.isdisjoint(refs) and refs != usual:
        refs = usual
        base = await side(pair.base, pair.base.snapshot(git), set(refs), None)
    return base, await side(pair.head, pair.head_snapshot, set(refs), base)


def _ref_here(side: Side, key: Key) -> str | None:
    """The branch or tag that a GitSync reads from this repository."""
    spec = side.owner(key).spec if key.group_kind == GITSYNC.group_kind else {}
    repo, path, ref = (dig_as(str, spec, name) for name in ("repo", "path", "ref"))
    return ref_name(ref) if repo and side.checkout.is_this(repo, path) else None
