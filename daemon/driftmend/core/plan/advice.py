"""How to leave to another controller the fields that a step takes back from it."""

from collections.abc import Iterable

from driftmend.core.diff.changes import Change
from driftmend.core.diff.ignore import IGNORE, path_to_ignore
from driftmend.core.diff.other_tools import is_controller
from driftmend.core.plan.plan import Step
from driftmend.core.wording import clip, listing

_MOST_PATHS = 5


def how_to_ignore(step: Step, changes: Iterable[Change]) -> str:
    paths = list(dict.fromkeys(path_to_ignore(change.path) for change in changes))
    text = clip(",".join(paths[:_MOST_PATHS]), 400)
    origin = step.intent and step.intent.origin
    if origin and origin.file.endswith(".py"):
        return f"have the stack list {text} in ignore_changes"
    return f"add the annotation {IGNORE}: {text}"


def with_advice(step: Step) -> str:
    """The drift. What a controller adds stays, except in an atomic map or list: that is news."""
    controllers = [name for name in step.editors if is_controller({"manager": name})]
    additions = [change for change in step.changes if _is_addition(change)]
    if not (controllers and additions):
        return step.drift
    advice = how_to_ignore(step, additions)
    return f"{step.drift}; to keep what {listing(controllers)} adds, {advice}"


def _is_addition(change: Change) -> bool:
    if isinstance(change.old, list) and isinstance(change.new, list):
        return len(change.old) > len(change.new)
    return change.new is None
