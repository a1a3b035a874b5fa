"""Puts kinds on the real API server, out of the way of other tests' daemons."""

import copy
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import orjson

from driftmend import Resource, stack
from driftmend.api.definition import Definition
from tests.support.cluster import Cluster

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def define(model: Any, **options: Any) -> Definition:
    def program(resource: Resource[model]) -> None:
        """A kind under test."""

    return stack("example.com/v1", "Sample", children=[], **options)(program)


def manifest(spec: Any = ..., name: str = "sample") -> dict[str, Any]:
    """A resource without its apiVersion and kind. `...` leaves the spec out."""
    return {"metadata": {"name": name}} | ({} if spec is ... else {"spec": spec})


@dataclass(frozen=True)
class Served:
    cluster: Cluster
    api_version: str
    kind: str
    url: str

    def apply(self, body: dict[str, Any], *, dry_run: bool = True) -> tuple[int, Any]:
        return self.cluster.request(
            "PATCH",
            f"{self.url}/{body['metadata']['name']}",
            orjson.dumps({**body, "apiVersion": self.api_version, "kind": self.kind}),
            "application/apply-patch+yaml",
            {"fieldManager": "tests"} | ({"dryRun": "All"} if dry_run else {}),
        )


@contextmanager
def serve(cluster: Cluster, *definitions: Definition) -> Iterator[list[Served]]:
    """Installs each kind in a group of its own, and removes it with its resources."""
    names, served = [], []
    try:
        for definition in definitions:
            crd = copy.deepcopy(definition.kind.crd)
            group = crd["spec"]["group"] = f"{uuid.uuid4().hex[:10]}.example.com"
            plural, version = crd["spec"]["names"]["plural"], crd["spec"]["versions"][0]["name"]
            crd["metadata"]["name"] = f"{plural}.{group}"
            status, answer = cluster.request(
                "POST", CRDS, crd, params={"fieldValidation": "Strict"}
            )
            assert status == 201, answer["message"]
            names.append(crd["metadata"]["name"])
            assert answer["spec"]["versions"] == crd["spec"]["versions"]
            url = f"/apis/{group}/{version}/namespaces/default/{plural}"
            served.append(Served(cluster, f"{group}/{version}", definition.kind.type.kind, url))
        deadline = time.monotonic() + 60
        for each in served:
            while cluster.request("GET", each.url)[0] != 200:
                assert time.monotonic() < deadline, f"{each.url} is not served"
                time.sleep(0.02)
        yield served
    finally:
        for name in names:
            cluster.request("DELETE", f"{CRDS}/{name}")
