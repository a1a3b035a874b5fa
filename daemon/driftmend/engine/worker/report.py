"""Collects a program's exports, status and conditions, and checks them."""

import re
from dataclasses import dataclass, field
from typing import Any

import orjson

from driftmend.api.admission import faults_in
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig
from driftmend.core.problems import DriftmendError
from driftmend.core.render.intent import canonical
from driftmend.core.render.report import Awaited, OwnCondition
from driftmend.core.render.secrets import HIDDEN
from driftmend.core.wording import listing
from driftmend.engine.worker.child import Values

_TRUTH = {"True": True, "False": False, "Unknown": None}


@dataclass(slots=True)
class Reported:
    exports: Values = field(default_factory=Values)
    status: Json = field(default_factory=dict)
    conditions: dict[str, OwnCondition | None] = field(default_factory=dict)
    """None holds the place of one whose values are not resolved yet."""
    awaits: set[Awaited] = field(default_factory=set)
    """What the status and the conditions lack."""
    faults: list[str] = field(default_factory=list)

    def set_status(self, values: Values, schema: Json) -> None:
        self.awaits |= values.awaits
        if () in values.unknown:
            return
        if not isinstance(values.data, dict) or () in values.secret:
            raise DriftmendError("the function must return the status that it is annotated with")
        unknown, known = {path[0] for path in values.unknown}, shown(values)
        for path, sentence in list(faults_in(schema, known, ("status",))):
            known.pop(str(path[1]), None)
            self.faults.append(sentence)
        self.status = dict.fromkeys(schema["properties"].keys() - unknown) | known

    def set_condition(self, name: str, values: Values, gates_ready: bool) -> None:
        self.awaits |= values.awaits
        if ("status",) in values.secret:  # one bit of a secret is the stack's to tell
            values.secret.remove(("status",))
        given = shown(values)
        said = given.get("status")
        status = _TRUTH.get(said, said) if isinstance(said, str) else said
        if not isinstance(status, bool | None):
            advice = "it must be True, False or None; make one with .apply(lambda value: ...)"
            self.faults.append(f"the condition {name} got a {type(said).__name__}; {advice}")
            status = None
        reason = given.get("reason") or {True: name, False: f"Not{name}", None: "Unknown"}[status]
        message = str(given.get("message", ""))
        if ("status",) in values.unknown:
            awaited = listing(sorted(map(str, values.awaits))) or "an output"
            reason, message = "Waiting", f"it waits for {awaited}"
        if not isinstance(reason, str) or not re.fullmatch(r"[A-Za-z]\w{0,127}", reason, re.ASCII):
            self.faults.append(f"the reason of the condition {name} must be one CamelCase word")
            reason = "InvalidReason"
        self.conditions[name] = OwnCondition(name, status, reason, message, gates_ready)


def shown(values: Values) -> dict[str, Any]:
    """Without what is unknown, and with a mark in place of each secret."""
    for path in reversed(values.secret):
        dig(values.data, *path[:-1])[path[-1]] = HIDDEN
    for path in values.unknown:
        # A list without one of its items would mislead, so it is left out whole.
        end = next((n for n, part in enumerate(path) if isinstance(part, int)), len(path))
        if isinstance(parent := dig(values.data, *path[: end - 1]), dict):
            parent.pop(path[end - 1], None)
    # What cannot be sent must fail here, as the stack's fault.
    return dict(orjson.loads(canonical(values.data)))
