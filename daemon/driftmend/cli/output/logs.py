"""The log, on stderr."""

import logging
import sys
from collections.abc import MutableMapping
from typing import Any

import orjson
import structlog

from driftmend.core.wording import printable
from driftmend.status_line import make_room

_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG)


def configure(log_format: str, verbosity: int, *, tracebacks: bool = False) -> None:
    """`tracebacks` are those of users' code."""
    structlog.configure(
        processors=[
            *([] if tracebacks else [_drop_tracebacks]),
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.format_exc_info,
            _as_json if log_format == "json" else _as_text,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(_LEVELS[min(verbosity, 2)]),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_Forward()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def is_json() -> bool:
    return _as_json in structlog.get_config()["processors"]


class _Forward(logging.Handler):
    """Libraries' messages take the same form as ours."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "asyncio" and record.getMessage().startswith("Fatal error on SSL"):
            # A connection was reset. The request on it fails, and is reported and retried.
            structlog.get_logger().debug("a TLS connection broke")
        else:
            level = logging.ERROR if record.levelno >= logging.ERROR else logging.WARNING
            more = {"exc_info": record.exc_info} if record.exc_info else {}
            structlog.get_logger().log(level, record.getMessage(), source=record.name, **more)


def _drop_tracebacks(_: Any, __: str, entry: MutableMapping[str, Any]) -> Any:
    if "traceback" in entry:
        raise structlog.DropEvent
    return entry


def _as_json(_: Any, __: str, entry: MutableMapping[str, Any]) -> str:
    return orjson.dumps(entry, default=str).decode()


def _as_text(_: Any, __: str, entry: MutableMapping[str, Any]) -> str:
    make_room()
    trace = entry.pop("exception", "")
    if frames := entry.pop("traceback", None):
        trace = "\n".join(["Traceback (most recent call last):", *frames])
    words = [f"{entry.pop('time')[:19]}Z", entry.pop("level").ljust(7), str(entry.pop("event"))]
    for name, value in entry.items():
        text = str(value)
        quoted = text.replace("\\", "\\\\").replace('"', '\\"')
        words.append(
            f'{name}="{quoted}"' if not text or " " in text or '"' in text else f"{name}={text}"
        )
    return "\n".join(
        [printable(" ".join(words)), *(f"  {printable(line)}" for line in trace.splitlines())]
    )
