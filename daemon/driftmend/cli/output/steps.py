"""Applied steps as lines of text."""

import structlog

from driftmend.cli.output.terminal import say
from driftmend.core.diff.changes import Change
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op, Step
from driftmend.core.wording import brief

log = structlog.get_logger()

SIGNS = {Op.CREATE: "+", Op.UPDATE: "~", Op.REPLACE: "+-", Op.DELETE: "-", Op.SAME: " "}
COLOURS = {Op.CREATE: "green", Op.UPDATE: "yellow", Op.REPLACE: "magenta", Op.DELETE: "red"}
DONE = {
    Op.CREATE: "created",
    Op.UPDATE: "updated",
    Op.REPLACE: "replaced",
    Op.DELETE: "deleted",
    Op.SAME: "unchanged",
}


def say_done(op: Op, what: object, note: str = "") -> None:
    say(f"{SIGNS[op]} {what} {DONE[op]}{note}", COLOURS.get(op))


def say_step(_: Owner, step: Step) -> None:
    say_done(step.op, step.key, " (adopted)" if step.adopts else "")
    for change in step.changes:
        say(f"    {change_text(change)}")


def log_step(owner: Owner, step: Step) -> None:
    more = {"changes": "; ".join(map(change_text, step.changes[:10]))} if step.changes else {}
    if step.editors:
        more["undoes"] = ", ".join(step.editors)
    log.info(
        "adopted" if step.adopts else DONE[step.op], child=step.key.ref, owner=owner.key.ref, **more
    )


def change_text(change: Change) -> str:
    return f"{change.path}: {brief(change.old)} -> {brief(change.new)}"
