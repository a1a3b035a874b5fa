"""One GitSync whose Deployments all cannot pull. The benchmark plays their controllers."""

from bench import contenders
from bench.cliffs import syncs
from bench.cliffs.cliff import Cliff
from bench.harness import Bench
from bench.process import timed
from bench.site import Site
from bench.workload import DEPLOYMENTS, NAMESPACE
from driftmend.concurrency import each
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.ownership import reference_to
from driftmend.core.objects.paths import dig, dig_as
from driftmend.kube.endpoint import PODS, REPLICA_SETS, Endpoint

_IMAGE = "registry.example/missing:1"
_ACCOUNTS = Endpoint(Type("v1", "ServiceAccount"), "serviceaccounts")


async def _run(bench: Bench, step: str, size: int) -> None:
    names = [f"web-{number}" for number in range(size)]
    async with bench.site() as site:
        client, files = site.cluster.client, {f"{n}.yaml": _workload(n) for n in names}
        git = syncs.repository(site.box.folder / "unready", files)
        revision = git.commit("Add the Deployments")
        await client.create(_ACCOUNTS, _object(_ACCOUNTS, "default"))
        await syncs.create(site, [syncs.gitsync("unready", git.folder)])
        async with contenders.daemon(site, *syncs.NO_SCHEDULED_RUNS) as daemon:
            await syncs.applied(site, daemon, 1, revision)
        await each(await client.items(DEPLOYMENTS, NAMESPACE), lambda it: _fail(site, it))

        async with (
            contenders.daemon(site, *syncs.NO_SCHEDULED_RUNS) as daemon,
            site.replicas() as until,
        ):
            watch = syncs.Stopwatch(bench, daemon, step, size, 0, daemon.began)
            await timed(syncs.until(site, 1, lambda status: _told(status) == size), daemon)
            await watch.record("from the start until each cause is told")
            watch = await syncs.Stopwatch.started(bench, daemon, step, size)
            key = Key("apps", "Deployment", NAMESPACE, names[0])
            await client.patch(DEPLOYMENTS, key, {"spec": {"replicas": 9}}, manager="kubectl-patch")
            await until(key.name, 1)
            await watch.record("drift corrected")


def _told(status: Json) -> int:
    return len(dig_as(list, status, "problems")) + dig_as(int, status, "omitted", "problems")


def _object(endpoint: Endpoint, name: str, **metadata: object) -> Json:
    metadata |= {"name": name, "namespace": NAMESPACE}
    return {"apiVersion": endpoint.type[0], "kind": endpoint.type[1], "metadata": metadata}


def _workload(name: str) -> Json:
    labels, pod = {"app": name}, {"containers": [{"name": "web", "image": _IMAGE}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    return _object(DEPLOYMENTS, name) | {"spec": spec}


async def _fail(site: Site, deployment: Json) -> None:
    client, name, spec = site.cluster.client, deployment["metadata"]["name"], deployment["spec"]
    made = deployment
    for endpoint, its in (
        (REPLICA_SETS, _workload(name)["spec"]),
        (PODS, spec["template"]["spec"]),
    ):
        marks = {
            "labels": dig(spec, "selector", "matchLabels"),
            "ownerReferences": [reference_to(made)],
        }
        made = await client.create(endpoint, _object(endpoint, name, **marks) | {"spec": its})
    waiting = {"name": "web", "image": _IMAGE, "state": {"waiting": {"reason": "ErrImagePull"}}}
    for endpoint, key, status in (
        (PODS, Key.of(made), {"containerStatuses": [waiting]}),
        (DEPLOYMENTS, Key.of(deployment), {"observedGeneration": 1, "replicas": 1}),
    ):
        await client.patch(endpoint, key, {"status": status}, subresource="status", manager="bench")


UNREADY = Cliff("unready", "Deployments of one GitSync that cannot pull", 100, _run)
