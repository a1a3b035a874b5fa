"""Checks children that are owners themselves against their own types."""

from dataclasses import replace

from driftmend.core.diff.rejection import invalid
from driftmend.core.objects.identity import GITSYNC
from driftmend.core.plan.plan import Op, Step
from driftmend.engine import Engine
from driftmend.owners.gitsync.spec import gitsync_faults


async def validated(steps: list[Step], engine: Engine) -> list[Step]:
    """A stack's types know more than its CRD, and a preview may have no server to ask."""
    intents = [s.intent for s in steps if s.op is not Op.SAME and s.intent and not s.intent.unknown]
    found = [
        (intent, gitsync_faults(intent.manifest)) for intent in intents if intent.type == GITSYNC
    ]
    if resources := [intent for intent in intents if intent.key.group_kind in engine.kinds]:
        faults = await engine.validate([intent.manifest for intent in resources])
        found += zip(resources, faults, strict=True)
    problems = {intent.key: invalid(intent, its) for intent, its in found if its}
    return [
        replace(s, problem=problems[s.key], invalid=True) if s.key in problems else s for s in steps
    ]
