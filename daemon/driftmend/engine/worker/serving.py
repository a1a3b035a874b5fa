"""A worker's life: answers one request after another, each within its time and memory."""

import resource
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from driftmend.core.objects.identity import Json
from driftmend.engine.worker import rendering
from driftmend.engine.worker.link import Link
from driftmend.engine.worker.loader import Stacks
from driftmend.engine.worker.policies.runner import PolicyRunner
from driftmend.engine.worker.transcript import Transcript

_MOST_GROWTH = 64 << 20


def serve(stacks: Stacks, policies: PolicyRunner, settings: Json, descriptor: int) -> None:
    handlers: dict[str, Callable[[Json, Link, Transcript], object]] = {
        "render": partial(rendering.render, stacks),
        "validate": partial(rendering.validate, stacks),
        "check": policies.check,
        "check_stack": policies.check_stack,
    }
    link = Link(descriptor)
    link.report_crashes()
    limits = _limit_memory(settings["memory"])
    ceiling = None
    while True:
        request = link.receive()
        try:
            with link.deadline(settings["timeout"]), Transcript(link) as transcript:
                result = handlers[request["op"]](request, link, transcript)
        except MemoryError as error:
            resource.setrlimit(resource.RLIMIT_AS, limits)
            link.exit_out_of_memory(error)
        # The first request pages in much that was shared with the fork server; that is no leak.
        peak = _peak_memory()
        ceiling = ceiling or min(peak, _MOST_GROWTH * 3) + _MOST_GROWTH
        link.send({"result": result, "retire": peak > ceiling or threading.active_count() > 1})


def _limit_memory(allowance: int) -> tuple[int, int]:
    """Returns the former limits. Without /proc, as on macOS, only the timeout bounds memory."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold secrets.
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    with suppress(FileNotFoundError):
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + allowance
        if soft == resource.RLIM_INFINITY or limit < soft:
            resource.setrlimit(resource.RLIMIT_AS, (limit, hard))
    return soft, hard


def _peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
