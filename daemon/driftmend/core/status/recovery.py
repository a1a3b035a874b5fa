"""An owner that was Degraded has recovered only once it is Ready.

In between, `Degraded` is False with the reason `Recovering`. The stored status is the only memory
of that, so it outlasts a restart.
"""

from collections.abc import Sequence
from dataclasses import replace

from driftmend.core.objects.owner import Owner
from driftmend.core.status.conditions import Condition

RECOVERING = "Recovering"


def has_not_recovered(owner: Owner) -> bool:
    degraded = owner.condition("Degraded")
    return degraded.get("status") == "True" or degraded.get("reason") == RECOVERING


def with_recovery(owner: Owner, fresh: Sequence[Condition]) -> list[Condition]:
    """The fresh conditions of an owner whose stored ones are about to be replaced."""
    is_ready = any(each.type == "Ready" and each.status for each in fresh)
    if is_ready or not has_not_recovered(owner):
        return list(fresh)
    message = "nothing is failing now, but it has not been Ready since it failed"
    return [
        replace(each, reason=RECOVERING, message=message)
        if each.type == "Degraded" and not each.status
        else each
        for each in fresh
    ]
