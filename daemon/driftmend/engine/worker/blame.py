"""Finds the line of the user's code that is behind a call or an exception."""

import os
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType

from driftmend.core.problems import DriftmendError, Origin, Problem, Reason

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_LONGEST = 1000


class Blame:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._prefixes = tuple(str(p) if p.is_file() else os.path.join(p, "") for p in folders)

    def root_of(self, file: str) -> Path:
        """The directory of stacks, or the package, that one of the user's files lies in."""
        roots = (
            Path(prefix) for prefix in self._prefixes if file.startswith(prefix) and prefix != file
        )
        return next(roots, Path(file).parent)

    def caller(self) -> Origin | None:
        """The innermost line of the user's that is running now."""
        frame: FrameType | None = sys._getframe(1)
        while frame and not self._is_users(frame.f_code.co_filename):
            frame = frame.f_back
        return Origin(frame.f_code.co_filename, frame.f_lineno) if frame else None

    def problem(
        self,
        error: BaseException,
        fallback: Origin,
        mask: Callable[[str], str] = str,
        *,
        actor: str = "the stack",
    ) -> Problem:
        message = one_line(mask(_describe(error, actor)))
        return Problem(Reason.RENDER_FAILED, message, self.origin(error) or fallback)

    def origin(self, error: BaseException) -> Origin | None:
        if isinstance(error, SyntaxError) and error.filename and self._is_users(error.filename):
            return Origin(error.filename, error.lineno or 0)
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if self._is_users(frame.f_code.co_filename):
                return Origin(frame.f_code.co_filename, line)
        return None

    def _is_users(self, file: str) -> bool:
        # A project may keep its virtual environment beside its stacks.
        return file.startswith(self._prefixes) and any(
            file.startswith(prefix) and "site-packages" not in file.removeprefix(prefix)
            for prefix in self._prefixes
        )


def one_line(text: str) -> str:
    """Text that suits a condition: short, and the same each time."""
    line = " ".join(_ADDRESS.sub("", text).split())
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}..."


def _describe(error: BaseException, actor: str) -> str:
    name = type(error).__name__.lstrip("_")
    if isinstance(error, SystemExit):
        return f"{actor} called sys.exit({'' if error.code is None else repr(error.code)})"
    if isinstance(error, RecursionError):
        return f"{name}: maximum recursion depth exceeded"
    if name == "ConfigMissingError":  # Pulumi's advice is to run `pulumi config set`
        missing = getattr(error, "key", "").partition(":")[2]
        return (
            f"a stack has no Pulumi config; make {missing} a field of its spec, or read a ConfigMap"
        )
    try:
        text = str(error.msg if isinstance(error, SyntaxError) else error)
    except Exception:
        return name
    if isinstance(error, DriftmendError):
        return text
    return f"{name}: {text}" if text else name
