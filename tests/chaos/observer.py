"""What really happened, from watches of the test's own and from the API server's audit log."""

import http.client
import json
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.access import SYSTEM, Objects
from tests.support.cluster import Object
from tests.support.waiting import eventually

PLURALS = {
    "ConfigMap": "configmaps",
    "Deployment": "deployments",
    "Memcached": "memcacheds",
    "Module": "modules",
    "PersistentVolumeClaim": "persistentvolumeclaims",
    "Secret": "secrets",
    "Service": "services",
    "StatefulSet": "statefulsets",
}
"""The kinds in Git."""


class Version(NamedTuple):
    number: int
    """One etcd numbers all kinds, so these are in the order in which they were stored."""
    kind: str
    name: str
    gone: bool
    body: Object

    @property
    def uid(self) -> str:
        return self.body["metadata"]["uid"]

    @property
    def owners(self) -> list[str]:
        return [each["uid"] for each in self.body["metadata"].get("ownerReferences", ())]

    @property
    def is_deleted(self) -> bool:
        """Gone, or terminating."""
        return self.gone or "deletionTimestamp" in self.body["metadata"]


class Write(NamedTuple):
    at: float
    verb: str
    plural: str
    name: str


class Observer:
    def __init__(self, here: Objects, user: str) -> None:
        self._cluster, self._user = here.cluster, user
        self._paths = {kind: here.path(kind) for kind in (*PLURALS, "ReplicaSet", "Pod")}
        self._paths["GitSync"] = Objects(here.cluster, SYSTEM).path("GitSync")
        self._seen: dict[tuple[int, str], Version] = {}
        self._lines: dict[str, socket.socket] = {}
        self._listed: dict[str, float] = {}
        self._stopped = False
        self._audit_from = here.cluster.sandbox.audit_log.stat().st_size
        self._writes: list[Write] = []

    def __enter__(self) -> "Observer":
        for kind in self._paths:
            threading.Thread(target=self._follow, args=[kind], daemon=True).start()
        self.wait_until_watching(0)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        for line in list(self._lines.values()):
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

    def wait_until_watching(self, since: float) -> None:
        """Until each kind has been listed after that time, on the monotonic clock."""
        eventually(lambda: all(self._listed.get(kind, -1) > since for kind in self._paths))

    @property
    def versions(self) -> list[Version]:
        return [version for _, version in sorted(self._seen.copy().items())]

    def newest(self) -> int:
        """An etcd revision that has been reached."""
        return max(self._seen.copy(), default=(0,))[0]

    def writes(self) -> list[Write]:
        """Every attempt of the daemon to change something, but for the Lease."""
        with self._cluster.sandbox.audit_log.open("rb") as log:
            log.seek(self._audit_from)
            text = log.read().rpartition(b"\n")[0]
        self._audit_from += len(text)
        self._writes += _writes(text.splitlines(), self._user)
        return list(self._writes)

    def _follow(self, kind: str) -> None:
        while not self._stopped:
            with suppress(OSError, http.client.HTTPException, ValueError):
                began = time.monotonic()
                status, listing = self._cluster.request("GET", self._paths[kind])
                if status == 200:
                    self._note_all(kind, listing)
                    self._listed[kind] = began
                    self._watch(kind, listing["metadata"]["resourceVersion"])
            time.sleep(0.1)

    def _watch(self, kind: str, version: str) -> None:
        box = self._cluster.sandbox
        tls = ssl.create_default_context(cafile=box.ca_file)
        with closing(http.client.HTTPSConnection(urlsplit(box.server).netloc, context=tls)) as link:
            path = f"{self._paths[kind]}?watch=true&resourceVersion={version}"
            link.request("GET", path, headers={"Authorization": f"Bearer {box.token}"})
            self._lines[kind] = link.sock
            for event in map(json.loads, link.getresponse()):
                if event.get("type", "ERROR") == "ERROR":
                    return
                self._note(kind, event["object"], gone=event["type"] == "DELETED")

    def _note_all(self, kind: str, listing: Object) -> None:
        """What went while a restart had ended the watch counts as gone at this revision."""
        known = {each.uid: each for each in self.versions if each.kind == kind}
        for item in listing["items"]:
            known.pop(item["metadata"]["uid"], None)
            self._note(kind, item, gone=False)
        number = int(listing["metadata"]["resourceVersion"])
        for uid, last in known.items():
            if not last.gone:
                self._seen[number, uid] = last._replace(number=number, gone=True)

    def _note(self, kind: str, body: Object, *, gone: bool) -> None:
        metadata = body["metadata"]
        metadata.pop("managedFields", None)
        version = Version(int(metadata["resourceVersion"]), kind, metadata["name"], gone, body)
        self._seen[version.number, version.uid] = version


def _writes(lines: list[bytes], user: str) -> Iterator[Write]:
    for line in lines:
        if user.encode() not in line or b'"RequestReceived"' not in line or b"dryRun" in line:
            continue
        # A server that is killed leaves half a line, and its successor goes on from there.
        event = json.loads(line[line.rindex(b'{"kind":"Event"') :])
        target = event.get("objectRef", {})
        reads = event["verb"] in ("get", "list", "watch")
        if event["user"].get("username") == user and not reads and target["resource"] != "leases":
            at = datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp()
            yield Write(at, event["verb"], target["resource"], target.get("name", ""))
