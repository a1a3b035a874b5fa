"""Connects the SDK to our monitor, and runs one program on it."""

import sys
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

import pulumi
from pulumi.runtime import settings, stack
from pulumi.runtime.proto import engine_pb2, resource_pb2

from driftmend.api.conditions import RECEIVER
from driftmend.core.objects.identity import Json
from driftmend.engine.worker.monitor import Monitor
from driftmend.engine.worker.sdk import registration, reporting, secrecy
from driftmend.engine.worker.sdk.loop import run_alone
from driftmend.engine.worker.sdk.tree import CURRENT, Program

REPLACED = ("register_resource", "register_resource_outputs", "read_resource", "get_resource")
_FEATURES = SimpleNamespace(
    supportedFeatures=[
        resource_pb2.RESOURCE_MONITOR_FEATURE_SECRETS,
        # Claimed so that their use reaches us, to be refused by name.
        resource_pb2.RESOURCE_MONITOR_FEATURE_TRANSFORMS,
        resource_pb2.RESOURCE_MONITOR_FEATURE_INVOKE_TRANSFORMS,
        resource_pb2.RESOURCE_MONITOR_FEATURE_PARAMETERIZATION,
    ]
)
_LEVELS = {
    engine_pb2.DEBUG: "debug",
    engine_pb2.INFO: "info",
    engine_pb2.WARNING: "warning",
    engine_pb2.ERROR: "error",
}


class _Stub:
    """What the SDK takes for its gRPC clients. Resources do not come this way."""

    def GetDeploymentInfo(self, request: object) -> object:
        return _FEATURES

    def SignalAndWaitForShutdown(self, request: object) -> None:
        return None

    def __getattr__(self, call: str) -> Callable[[Any], NoReturn]:
        def refuse(request: Any) -> NoReturn:
            token = getattr(request, "tok", None)
            what = f"the invoke {token}" if token else f"Pulumi's {call}"
            CURRENT.get().monitor.refuse(f"{what} is not supported")

        return refuse


def install() -> None:
    """Changes the SDK for good, so it is only for a process that does nothing else."""
    for name in REPLACED:
        setattr(sys.modules["pulumi.resource"], name, getattr(registration, name))
    # Each alias would cost a dozen tasks to work out a URN that only a state file needs.
    vars(sys.modules["pulumi.resource"])["collapse_alias_to_urn"] = lambda *_: ""
    vars(pulumi.log)["_log"] = _log
    # The real one opens a port, for an engine to call back on.
    for module in (stack, sys.modules["pulumi.runtime.resource"]):
        vars(module)["_get_callbacks"] = _refuse_callbacks
    secrecy.watch_secrets(_note_secret)
    pulumi.ResourceOptions._copy = copy_options  # type: ignore[method-assign, assignment]
    # A failed render abandons its tasks, which is no news to the stack's author.
    warnings.filterwarnings("ignore", "coroutine .* was never awaited", RuntimeWarning)


def run(program: Callable[[], Any], monitor: Monitor, status: Json) -> None:
    """`status` is the schema of what the program returns, if it is to return anything."""

    def run_and_report() -> None:
        reporting.report_status(program(), status)

    async def main() -> None:
        CURRENT.set(Program(monitor))
        RECEIVER.set(reporting.report_condition)
        stub, placement = _Stub(), monitor.placement
        settings.configure(
            settings.Settings(
                project=placement.owner.kind.lower(),
                stack=placement.stack_name,
                monitor=stub,
                engine=stub,
                dry_run=True,
                legacy_apply_enabled=False,
                organization="organization",
            )
        )
        await stack.run_in_stack(run_and_report if status else program)

    run_alone(main)


def copy_options(options: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """The SDK copies them five times for a Deployment, with the much slower `copy.copy`."""
    copy = object.__new__(type(options))
    vars(copy).update(vars(options))
    return copy


def _log(engine: object, severity: Any, message: object, *_: object) -> None:
    # The SDK narrates its own work at the debug level.
    is_debug = severity == engine_pb2.DEBUG
    if is_debug and sys._getframe(2).f_globals["__package__"].startswith("pulumi"):
        return
    if program := CURRENT.get(None):
        program.monitor.log(_LEVELS[severity], str(message))
    else:
        print(message)


def _refuse_callbacks() -> NoReturn:
    CURRENT.get().monitor.refuse("transforms and hooks are not supported; use transformations")


def _note_secret(value: object) -> None:
    if program := CURRENT.get(None):
        program.monitor.transcript.secrets.append(value)
