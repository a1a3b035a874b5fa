"""A worker's life: answers one request after another, each within its time and memory."""

import pathlib
import resource
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain

from driftmend.api.definition import Definition
from driftmend.api.errors import InvalidResource
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.paths import Path
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.engine.protocol import pack_render
from driftmend.engine.worker import sdk
from driftmend.engine.worker.link import Link
from driftmend.engine.worker.loader import Stacks
from driftmend.engine.worker.monitor import Monitor
from driftmend.engine.worker.placement import Placement
from driftmend.engine.worker.policies.runner import PolicyRunner
from driftmend.engine.worker.transcript import Transcript

_MOST_GROWTH = 64 << 20


def serve(stacks: Stacks, policies: PolicyRunner, settings: Json, descriptor: int) -> None:
    handlers: dict[str, Callable[[Json, Link, Transcript], object]] = {
        "render": lambda *asked: pack_render(_render(stacks, *asked)),
        "validate": partial(_validate, stacks),
        "check": policies.check,
        "check_stack": policies.check_stack,
    }
    link = Link(descriptor)
    link.report_crashes()
    limits = _limit_memory(settings["memory"])
    ceiling = None
    for request in chain.from_iterable(iter(link.receive, None)):
        try:
            with link.deadline(settings["timeout"]), Transcript(link) as transcript:
                result = handlers[request["op"]](request, link, transcript)
        except MemoryError as error:
            resource.setrlimit(resource.RLIMIT_AS, limits)
            link.exit_out_of_memory(error)
        # The first request pages in much that was shared with the fork server; that is no leak.
        peak = _peak_memory()
        ceiling = ceiling or min(peak, _MOST_GROWTH * 3) + _MOST_GROWTH
        retire = peak > ceiling or threading.active_count() > 1
        link.send({"result": result, "retire": retire, "unseen": stacks.outside.unseen})


def _validate(stacks: Stacks, request: Json, link: Link, transcript: Transcript) -> object:
    def faults(manifest: Json) -> list[tuple[Path, str]]:
        definition = stacks.definitions.get(Type.of(manifest).group_kind)
        if definition is None:
            return []
        try:
            return definition.validate(manifest)
        except MemoryError:
            raise
        except BaseException as error:
            problem = stacks.blame.problem(error, definition.kind.origin, transcript.mask)
            return [((), str(problem))]

    return [faults(manifest) for manifest in request["manifests"]]


def _render(stacks: Stacks, request: Json, link: Link, transcript: Transcript) -> Render:
    owner = request["owner"]
    key = Key.of(owner)
    definition = stacks.definitions.get(key.group_kind)
    if definition is None:
        message = f"the stack of {Type.of(owner)} no longer loads"
        return Render(problems=(Problem(Reason.RENDER_FAILED, message),))
    placement = Placement(key, definition.kind, request["scopes"])
    monitor = Monitor(placement, stacks.blame, transcript, link.ask)
    render = _run(definition, owner, monitor)
    reported = monitor.reported
    if render.problems or not (
        monitor.has_withheld and (reported.exports.awaits or reported.awaits)
    ):
        return render
    # No child is made from an unhealthy one's status, but the owner's own must not go stale.
    second = Monitor(placement, stacks.blame, transcript, link.ask, sees_unhealthy=True)
    with transcript.muted():
        problems = _run(definition, owner, second).problems
    if problems:
        transcript.log("warning", f"the status is stale while a child is unhealthy: {problems[0]}")
        return render
    return monitor.result(second.reported)


def _run(definition: Definition, owner: Json, monitor: Monitor) -> Render:
    try:
        try:
            given = definition.resource(owner)
        except InvalidResource as invalid:
            problems = (Problem(Reason.INVALID_MANIFEST, text) for _, text in invalid.faults)
            return Render(problems=tuple(problems))
        sdk.run(lambda: definition.program(given), monitor, definition.status)
        return monitor.result()
    except MemoryError:
        raise
    except BaseException as error:
        monitor.fail(error, definition.kind.origin, withhold=sdk.raised_on_secret(error))
        return monitor.result()


def _limit_memory(allowance: int) -> tuple[int, int]:
    """Returns the former limits. Without /proc, as on macOS, only the timeout bounds memory."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold secrets.
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    with suppress(FileNotFoundError):
        pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + allowance
        if soft == resource.RLIM_INFINITY or limit < soft:
            resource.setrlimit(resource.RLIMIT_AS, (limit, hard))
    return soft, hard


def _peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
