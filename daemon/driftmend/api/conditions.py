"""`condition`: a condition of the stack's own, in its resource's status."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING

from driftmend.core.objects.identity import Json
from driftmend.core.problems import CONDITIONS, DriftmendError

if TYPE_CHECKING:
    from pulumi import Input

RECEIVER: ContextVar[Callable[[str, Json, bool], None]] = ContextVar("receiver")
"""Set for each render. Takes the type, the values, and whether it gates Ready."""


def condition(
    type: str,  # noqa: A002
    status: "Input[bool | str | None]",
    reason: "Input[str | None]" = None,
    message: "Input[str | None]" = "",
    gates_ready: bool = False,
) -> None:
    """Sets a condition of the resource that is being rendered.

    Args:
        type: A CamelCase word, such as `BackedUp`.
        status: True or False, also as a condition spells them. None, or an output that is not
            known, gives Unknown.
        reason: A CamelCase word. By default the type, with `Not` before it if it is false.
        message: For people.
        gates_ready: The resource is Ready only while this condition is true.
    """
    if not isinstance(type, str) or not re.fullmatch("[A-Z][A-Za-z0-9]{0,62}", type):
        raise DriftmendError(f"the condition {type!r} must be a CamelCase word such as BackedUp")
    if type in CONDITIONS:
        advice = "choose another type, with gates_ready=True if Ready is to depend on it"
        raise DriftmendError(f"driftmend sets the condition {type} itself; {advice}")
    if (receiver := RECEIVER.get(None)) is None:
        raise DriftmendError("a condition can be set only inside the function under @stack")
    receiver(type, {"status": status, "reason": reason, "message": message}, gates_ready)
