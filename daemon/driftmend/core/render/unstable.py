"""Finds what a program makes differently each time, from two renders of the same inputs."""

from collections.abc import Container

from driftmend.core.diff.ignore import carry, ignored
from driftmend.core.objects.identity import Key
from driftmend.core.objects.paths import dotted
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.secrets import leaves

_REMEDY = (
    "so it would be written again and again; make the value with pulumi_random, "
    "or list the path in ignore_changes"
)


def rewrites(before: Render, after: Render) -> bool:
    """Whether a child that was known in full is another now."""
    known = {intent.key: intent.body for intent in before.intents if not intent.unknown}
    return any(
        known[each.key] != each.body
        if each.key in known
        else not (before.partial or before.problems)
        for each in after.intents
        if not each.unknown
    )


def instability(one: Render, other: Render, live: Container[Key]) -> Problem | None:
    """A value that is taken from a child which is yet to be made may still come to rest there."""
    twins = {intent.key: intent for intent in other.intents}
    for intent in () if other.problems else one.intents:
        if not all(key in live for key in intent.depends_on):
            continue
        twin = twins.get(intent.key)
        if path := _difference(intent, twin) if twin else "metadata.name":
            what = intent.key if twin else f"a {intent.key.kind}"
            message = f"{path} of {what} differs between two renders of the same inputs, {_REMEDY}"
            return Problem(Reason.RENDER_FAILED, message, intent.origin)
    return None


def _difference(intent: Intent, twin: Intent) -> str | None:
    one, other = intent.manifest, twin.manifest
    for selector in ignored(one):
        carry(one, other, selector)
        if selector[0] == "data":  # it stands for a Secret's stringData too
            carry(one, other, ("stringData", *selector[1:]))
    first, second = dict(leaves(one)), dict(leaves(other))
    return next((dotted(p) for p in first | second if first.get(p) != second.get(p)), None)
