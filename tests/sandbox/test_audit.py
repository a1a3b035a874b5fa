"""Tests that count writes can trust the audit log."""

import asyncio

import pytest

from driftmend.core.objects.identity import Type
from driftmend.kube.client import connect
from driftmend.kube.config import Target
from driftmend.kube.endpoint import Endpoint

CONFIG_MAPS = Endpoint(Type("v1", "ConfigMap"), "configmaps")


def as_product(cluster, namespace, *args):
    login = ("--kubeconfig", cluster.daemon_kubeconfig, "-n", namespace)
    cluster.kubectl(*login, *args, check=False)


def test_writes_are_told_from_reads_dry_runs_and_other_users(cluster, namespace):
    as_product(cluster, namespace, "create", "configmap", "before")
    with cluster.audit() as log:
        as_product(cluster, namespace, "create", "configmap", "new")
        as_product(cluster, namespace, "create", "configmap", "before")
        as_product(cluster, namespace, "create", "configmap", "dry", "--dry-run=server")
        as_product(cluster, namespace, "get", "configmap", "new")
        cluster.kubectl("-n", namespace, "create", "deployment", "by-test", "--image=web:1")
    as_product(cluster, namespace, "create", "configmap", "after")

    assert [repr(write) for write in log.writes] == [
        f"<create configmaps {namespace}/new -> 201>",
        f"<create configmaps {namespace}/before -> 409>",
    ]
    assert [request.name for request in log.dry_runs] == ["dry"]
    assert ("get", "new") in [(request.verb, request.name) for request in log.requests]


def test_no_write_slips_across_the_edge_of_a_block(cluster, namespace):
    async def write_in_blocks():
        async with connect(Target(cluster.daemon_kubeconfig)) as client:
            for name in map(str, range(100)):
                metadata = {"name": name, "namespace": namespace}
                with cluster.audit() as log:
                    await client.create(CONFIG_MAPS, {"metadata": metadata})
                assert [(write.name, write.code) for write in log.writes] == [(name, 201)]

    asyncio.run(write_in_blocks())


def test_a_recording_cannot_pass_for_empty_inside_its_block(cluster):
    with cluster.audit() as log, pytest.raises(RuntimeError, match="after its block"):
        _ = log.writes
