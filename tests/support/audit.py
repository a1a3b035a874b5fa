"""Reads from the API server's audit log what a client asked for during a block of code."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qs, urlsplit

import orjson

from driftmend.core.objects.lease import lease_key
from driftmend.core.problems import DriftmendError

_WRITES = frozenset({"create", "update", "patch", "delete", "deletecollection"})
_ANSWER_SECONDS = 70  # The API server itself gives up on a request after 60.


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    """One request. Outside the resource API, such as in discovery, `resource` is empty."""

    user: str
    verb: str
    resource: str
    subresource: str
    namespace: str
    name: str
    code: int
    dry_run: bool
    uri: str

    @property
    def is_lease(self) -> bool:
        return self.resource == "leases" and self.name.startswith(lease_key().name)

    def __repr__(self) -> str:
        what = "/".join(filter(None, [self.resource, self.subresource])) or self.uri
        where = "/".join(filter(None, [self.namespace, self.name]))
        words = [self.verb, what, where, "(dry run)" * self.dry_run, f"-> {self.code}"]
        return f"<{' '.join(filter(None, words))}>"


@dataclass(slots=True)
class Recording:
    """Requests in the order in which they arrived. They can be read once the block has ended."""

    _requests: list[Request] | None = None

    @property
    def requests(self) -> list[Request]:
        if self._requests is None:
            raise RuntimeError("a recording can only be read after its block")
        return self._requests

    @property
    def writes(self) -> list[Request]:
        """Every attempt to change something, whether it worked or not, but for the Lease."""
        return [each for each in self._changes if not each.is_lease]

    @property
    def lease_writes(self) -> list[Request]:
        """A running daemon renews its Lease every few seconds, whatever else it does."""
        return [each for each in self._changes if each.is_lease]

    @property
    def _changes(self) -> list[Request]:
        return [each for each in self.requests if each.verb in _WRITES and not each.dry_run]

    @property
    def dry_runs(self) -> list[Request]:
        return [each for each in self.requests if each.dry_run]


@contextmanager
def record(log: Path, of_user: Callable[[str], bool]) -> Iterator[Recording]:
    """Records the requests that reach the server during the block.

    The server logs a request's arrival before it acts on it, but may log the answer after the
    client has it. So arrivals decide what belongs to the block, and their answers are waited for.
    """
    recording = Recording()
    start = log.stat().st_size
    yield recording
    end = log.stat().st_size
    with log.open("rb") as file:
        if start:
            file.seek(start - 1)
            file.readline()  # The rest of a line that was being written, or only its line break.
        recording._requests = _read(file, end, of_user)


def _read(file: BinaryIO, end: int, of_user: Callable[[str], bool]) -> list[Request]:
    answers: dict[str, Request] = {}
    arrivals: dict[str, str] = {}
    deadline = time.monotonic() + _ANSWER_SECONDS
    while (position := file.tell()) < end or len(answers) < len(arrivals):
        line = file.readline()
        if not line.endswith(b"\n"):
            if time.monotonic() > deadline:
                waiting = [uri for key, uri in arrivals.items() if key not in answers]
                raise DriftmendError(f"the audit log shows no answer to {', '.join(waiting)}")
            file.seek(position)
            time.sleep(0.01)
            continue
        event = orjson.loads(line)
        key = event["auditID"]
        if event["stage"] != "RequestReceived":
            if key in arrivals:
                answers.setdefault(key, _request(event))
        elif position < end and of_user(event["user"].get("username", "")):
            arrivals[key] = event["requestURI"]
    return [answers[key] for key in arrivals]


def _request(event: dict[str, Any]) -> Request:
    target = event.get("objectRef", {})
    return Request(
        user=event["user"].get("username", ""),
        verb=event["verb"],
        resource=target.get("resource", ""),
        subresource=target.get("subresource", ""),
        namespace=target.get("namespace", ""),
        name=target.get("name", ""),
        code=event.get("responseStatus", {}).get("code", 0),
        dry_run="dryRun" in parse_qs(urlsplit(event["requestURI"]).query),
        uri=event["requestURI"],
    )
