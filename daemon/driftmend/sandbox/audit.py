"""The API server's audit log, which shows what a client really asked for."""

from collections.abc import Sequence
from pathlib import Path

import orjson

_WRITES = frozenset({"create", "update", "patch", "delete", "deletecollection"})


def policy(ignore: Sequence[str]) -> bytes:
    rules = [{"level": "None", "users": ["system:apiserver", *ignore]}, {"level": "Metadata"}]
    return orjson.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules})


def count_requests(log: Path, user: str) -> tuple[int, int]:
    """How many this user has sent so far, and how many of those were writes."""
    *lines, _ = log.read_bytes().split(b"\n")  # the last may still be being written
    arrivals = (event for event in map(orjson.loads, lines) if event["stage"] == "RequestReceived")
    sent = [event for event in arrivals if event["user"].get("username") == user]
    return len(sent), sum(e["verb"] in _WRITES and "dryRun=" not in e["requestURI"] for e in sent)
