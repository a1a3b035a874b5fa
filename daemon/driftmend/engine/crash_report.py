"""Turns the crash output of a process into a problem that names the user's file and line."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from driftmend.core.problems import Origin, Problem, Reason
from driftmend.engine.channel import Lost
from driftmend.engine.protocol import EXITED, OUT_OF_MEMORY

_FRAME = re.compile(r'  File "(.*)", line (\d+) in ')
_FATAL = "Fatal Python error: "


@dataclass(frozen=True, slots=True)
class Death:
    problem: Problem
    timed_out: bool = False


def examine(
    lost: Lost, folders: Sequence[Path], fallback: Origin, timeout: float, actor: str = "the stack"
) -> Death:
    lines = lost.crash_output
    frames = _users_frames(lines, folders)
    innermost = frames[0] if frames else fallback
    first = lines[0] if lines else ""

    def failed(message: str, origin: Origin) -> Problem:
        return Problem(Reason.RENDER_FAILED, f"{actor} {message}", origin)

    if first.startswith(_FATAL):
        return Death(failed(f"crashed its process: {first.removeprefix(_FATAL)}", innermost))
    if first == EXITED:
        return Death(failed("ended its process with os._exit", innermost))
    if first == OUT_OF_MEMORY:
        return Death(failed("ran out of memory", _loop_around(frames) or innermost))
    if lines or lost.overdue:
        origin = _loop_around(frames) or innermost
        return Death(failed(f"did not finish in the time allowed ({timeout:g}s)", origin), True)
    return Death(failed("lost its process, which may have been killed for its memory", fallback))


def _users_frames(lines: list[str], folders: Sequence[Path]) -> list[Origin]:
    """Innermost first."""
    frames = []
    for match in filter(None, map(_FRAME.match, lines)):
        # faulthandler escapes whatever is not ASCII.
        file = re.sub(
            r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})",
            lambda escape: chr(int(escape[1][1:], 16)),
            match[1],
        )
        if any(Path(file).is_relative_to(folder) for folder in folders):
            frames.append(Origin(file, int(match[2])))
    return frames


def _loop_around(frames: list[Origin]) -> Origin | None:
    """The head of the outermost loop under way. The line within it would differ each time."""
    for statement in (ast.While, ast.For):
        for frame in reversed(frames):
            try:
                tree = ast.parse(Path(frame.file).read_bytes())
            except (OSError, SyntaxError, ValueError):
                continue  # It changed since it was loaded; the plain line will have to do.
            for node in ast.walk(tree):
                if isinstance(node, statement) and (
                    node.lineno <= frame.line <= (node.end_lineno or 0)
                ):
                    return Origin(frame.file, node.lineno)
    return None
