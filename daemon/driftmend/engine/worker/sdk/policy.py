"""Takes down what a pack hands to `PolicyPack()`, where the SDK would start a server."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

from pulumi_policy import EnforcementLevel, Policy
from pulumi_policy import policy as sdk
from pulumi_policy.proxy import UNKNOWN_STRING_VALUE, UnknownValueError, unknown_checking_proxy

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig
from driftmend.core.problems import Origin

NOT_APPLICABLE = (sdk._NotApplicableError, UnknownValueError)


@dataclass(slots=True)
class Recording:
    policies: list[Policy] = field(default_factory=list)
    level: EnforcementLevel = EnforcementLevel.ADVISORY
    initial_config: dict[str, Any] = field(default_factory=dict)
    origins: dict[int, Origin | None] = field(default_factory=dict)
    """Where each policy was made, by its `id`."""


class _Recorded(BaseException):
    """Ends the pack's program, as the real `PolicyPack()` never returns either."""


@contextmanager
def record(caller: Callable[[], Origin | None]) -> Iterator[Recording]:
    recording = Recording()
    servicer, initialise = sdk._PolicyAnalyzerServicer, Policy.__init__

    # In the servicer's place, so that the SDK has checked the arguments by then.
    def recorder(
        name: str, version: str, policies: list[Policy], level: Any, config: Any, *_: object
    ) -> NoReturn:
        recording.policies, recording.level = list(policies), level
        recording.initial_config = config or {}
        raise _Recorded

    def note_origin(policy: Policy, *args: Any, **options: Any) -> None:
        recording.origins[id(policy)] = caller()
        initialise(policy, *args, **options)

    vars(sdk)["_PolicyAnalyzerServicer"] = recorder
    Policy.__init__ = note_origin  # type: ignore[method-assign, assignment]
    try:
        with suppress(_Recorded):
            yield recording
    finally:
        vars(sdk)["_PolicyAnalyzerServicer"] = servicer
        Policy.__init__ = initialise  # type: ignore[method-assign]


def with_unknowns(manifest: Json, unknown: list[list[Any]]) -> Mapping[str, Any]:
    """A policy that reads one of these places does not apply."""
    for *way, last in unknown:
        parent = dig(manifest, *way)
        if isinstance(parent, dict) or (isinstance(parent, list) and last < len(parent)):
            parent[last] = UNKNOWN_STRING_VALUE
    return unknown_checking_proxy(manifest) if unknown else manifest


def cause_of(error: BaseException) -> BaseException:
    """What an asynchronous validation raised, which the SDK wraps."""
    wrapped = type(error) is RuntimeError and str(error).startswith("Validation failed: ")
    return error.__cause__ if wrapped and error.__cause__ else error
