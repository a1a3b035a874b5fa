"""Expands both sides of a diff until the change reaches nothing more, and compares them."""

from collections.abc import Callable
from dataclasses import replace

from driftmend.core.objects.identity import GITSYNC, Json
from driftmend.core.plan.claims import empty_claims
from driftmend.core.plan.preview import Comparison, Preview
from driftmend.engine.engine import Engine
from driftmend.owners.gitsync.reading import built
from driftmend.owners.gitsync.spec import spec_of
from driftmend.planner.render import Renderer
from driftmend.preview.checkout import Checkout
from driftmend.preview.dependencies import abandoned
from driftmend.preview.diff.affected import Spread
from driftmend.preview.diff.branches import Branches
from driftmend.preview.diff.leads import Leads
from driftmend.preview.diff.pair import Pair
from driftmend.preview.diff.remarks import Remarks
from driftmend.preview.diff.side import Shared, Side
from driftmend.preview.expansion import root_of
from driftmend.preview.levels import Levels
from driftmend.source.errors import SourceError
from driftmend.source.git.repository import GitCache
from driftmend.source.git.url import ref_name
from driftmend.source.snapshot import Snapshot


async def read_ahead(pair: Pair, spec: Json, engine: Engine, git: GitCache) -> None:
    """Builds the base for the cache. This runs no stack, so the engine may still be starting."""
    root = root_of(pair.here.place, spec)
    checkout = Checkout(pair.here, pair.base, git, lambda _: None, follows=True)
    levels = Levels(Renderer(engine, discovery=None), git, checkout)
    await built(root, pair.base, levels.questions(root), lenient=True)


async def compared(pair: Pair, spec: Json, engine: Engine, git: GitCache) -> Preview:
    """`spec` has the fields of the GitSync that reads the path."""
    shared, warnings = Shared(engine, Leads(engine)), list(pair.warnings)
    base, head = await _sides(pair, spec, shared, git, warnings.append)
    if base.top.missing and head.top.missing:
        raise SourceError(f"neither the base nor the head has the path {pair.here.place.path}")
    spread = Spread(base, head, shared)
    await spread.follow()

    remarks = Remarks(base, head, shared.affected, await spread.edited(), warnings)
    await remarks.note_unreached()
    roots = await Branches(base, head, engine, remarks).roots()
    found = Preview(tuple(roots), Comparison.OFFLINE, (), pair.source, remarks.unknown)
    warnings += (*map(str, empty_claims(found)), *abandoned(found, head.valid_owners()))
    return replace(found, warnings=tuple(dict.fromkeys(warnings))).without_secrets()


async def _sides(
    pair: Pair, spec: Json, shared: Shared, git: GitCache, warn: Callable[[str], None]
) -> tuple[Side, Side]:
    """Each with its top level. The base comes first, as the head shares its builds."""
    root = root_of(pair.here.place, spec)

    async def side(files: Snapshot, refs: set[str], base: Side | None) -> Side:
        checkout = Checkout(pair.here, files, git, warn, True, set(refs), bool(pair.branch))
        made = Side(shared, checkout, root, base)
        await made.expand()
        return made

    base = await side(pair.base, refs := pair.reached(set()), None)
    specs = (spec_of(it) for it in base.valid_owners() if it.key.group_kind == GITSYNC.group_kind)
    followed = {ref_name(it.ref) for it in specs if base.checkout.is_this(it.repo, it.path)}
    if pair.reached(followed) != refs:
        base = await side(pair.base, refs := pair.reached(followed), None)
    head = await side(pair.head, refs, base)
    # The GitSync that reads the path exists, whether or not a commit holds its manifest.
    base.assume(head.reader_of_path())
    head.assume(base.reader_of_path())
    return base, head
