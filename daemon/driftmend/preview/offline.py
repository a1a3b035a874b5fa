"""Renders files and all their descendants without a cluster."""

import itertools
from dataclasses import replace
from functools import partial

from driftmend.concurrency import each
from driftmend.core.diff.rejection import invalid
from driftmend.core.objects.owner import Owner
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.policy import Violation
from driftmend.engine.engine import Engine
from driftmend.planner.render import Renderer, too_deep
from driftmend.source.contents import Contents


async def render_all(
    engine: Engine, contents: Contents, namespace: str
) -> tuple[Render, list[Violation]]:
    """The objects in the files, then their children, level by level."""
    renderer = Renderer(engine, discovery=None)
    renders = level = [await renderer.from_files(None, contents, namespace)]

    async def children_of(intent: Intent, depth: int) -> Render:
        (faults,) = await engine.validate([intent.manifest])
        if faults:
            return Render(problems=(invalid(intent, faults),))
        render = too_deep(depth) or await renderer.from_stack(Owner.of(intent.manifest), {})
        named = [replace(p, message=f"{intent.key}: {p.message}") for p in render.problems]
        return replace(render, problems=tuple(named))

    for depth in itertools.count(1):
        owners = [i for r in level for i in r.intents if i.key.group_kind in engine.kinds]
        if not (known := [owner for owner in owners if not owner.unknown]):
            break
        level = await each(known, partial(children_of, depth=depth))
        renders = renders + level
    violations = await each(renders, lambda render: engine.check(render.intents))
    whole = Render(
        tuple(intent for render in renders for intent in render.intents),
        tuple(problem for render in renders for problem in render.problems),
        any(render.partial for render in renders),
    )
    return whole, [violation for found in violations for violation in found]
