"""What git's errors say, without the noise: its own cause, and the host's explanation."""

import re
from collections.abc import Iterable

_NOISE = ("warning:", "hint:", "remote:", "@")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PROGRESS = re.compile(r"(Enumerating|Counting|Compressing|Finding) \w+:|Total \d+ \(")
_SSH_ENDED = "Could not read from remote repository"
_LONGEST_LEAD = 350


def main_cause(errors: str) -> str:
    lines = [line for line in _lines(errors) if not line.lower().startswith(_NOISE)]
    at = next((at for at, line in enumerate(lines) if line.startswith(("fatal:", "error:"))), 0)
    if at and _SSH_ENDED in lines[at]:
        # The real cause is in the lines before, from ssh or the host. A banner may come first.
        *earlier, last = lines[:at]
        return _joined([*earlier, last] if len(" ".join(earlier)) <= _LONGEST_LEAD else [last])
    return lines[at] if lines else ""


def explanation(errors: str) -> str:
    """The host's `remote:` lines."""
    marked = (line for line in _lines(errors) if line.startswith("remote:"))
    return _joined(line.removeprefix("remote:").strip() for line in marked)


def _joined(lines: Iterable[str]) -> str:
    worded = (line for line in lines if re.search(r"[^\W_]", line) and not _PROGRESS.match(line))
    return " ".join(dict.fromkeys(worded))


def _lines(errors: str) -> list[str]:
    return [line.strip() for line in _COLOUR.sub("", errors).splitlines() if line.strip()]
