"""How the API server really behaves, and what the daemon makes of it."""

import asyncio
import base64
import json
from contextlib import contextmanager

from driftmend.core.objects.identity import Type
from driftmend.core.objects.live import Live
from driftmend.kube.client import connect
from driftmend.kube.config import Target
from driftmend.kube.discovery import Discovery
from driftmend.kube.store import Store
from driftmend.kube.watch import Watch
from tests.support.access import conditions
from tests.support.cluster import is_before
from tests.support.gauges import deploy, value_of, writes_to
from tests.support.manifests import (
    IMAGE,
    MISSING_IMAGE,
    configmap,
    deployment,
    manifest,
    memcached,
    module,
    secret,
    service,
)
from tests.support.proxy import lose_reply, refuse
from tests.support.replica import compact
from tests.support.waiting import eventually

CRD = "CustomResourceDefinition"
JSON_PATCH = "application/json-patch+json"


def image_of(here, name):
    return here.get("Deployment", name)["spec"]["template"]["spec"]["containers"][0]["image"]


def test_a_write_that_is_told_to_wait_is_sent_again_after_that_long(replica, sync, here):
    throttled = replica.proxy.on(writes_to("configmaps"), refuse(429, retry_after=2))
    deploy(sync, {"c.yaml": configmap("c")})
    first, second = [c for c in replica.proxy.calls if c.path == throttled.hits[0].path]
    assert (second.body, second.code) == (first.body, 201)
    assert second.at - first.at >= 2
    assert not [event for event in sync.system.events(sync.name) if event["type"] == "Warning"]


def test_a_list_that_expires_between_two_pages_starts_again(cluster, replica, here):
    # The server keeps no cache of Events, which would go on serving what etcd has forgotten.
    for name in "abc":
        about = {"kind": "Pod", "namespace": here.namespace}
        here.create(manifest("v1", "Event", name, None, involvedObject=about))

    async def first_page(call, forward):
        call.query["limit"] = "2"
        return await forward()

    async def much_later(call, forward):
        here.delete("Event", "a")
        await asyncio.to_thread(compact, cluster)
        return await forward()

    class Lists(list):
        def replace(self, items, resource_version):
            self.append([item["metadata"]["name"] for item in items])

    async def listed():
        async with connect(Target(replica.kubeconfig)) as client:
            endpoint = await Discovery(client).endpoint(Type("v1", "Event"))
            await Watch(client, endpoint, lists := Lists(), dict, namespace=here.namespace).relist()
            return lists

    expired = replica.proxy.on(lambda call: "continue" in call.query, much_later)
    replica.proxy.on(lambda call: call.path == here.path("Event"), first_page)
    assert asyncio.run(listed()) == [["b", "c"]]
    assert expired.hits[0].code == 410


def test_a_name_of_253_characters_gets_children_a_status_and_events(replica, here):
    name = ".".join(["a" * 62] * 4) + ".z"
    assert len(name) == 253
    here.create(memcached(name))
    if is_before("1.34"):  # Its Deployment controller makes a ReplicaSet's name too long.
        here.until("Memcached", name, "Synced")
        here.until("Memcached", name, "Ready", "False")
        [made] = here.names("Service")
        here.patch("Service", made, {"spec": {"selector": None}})  # for an Event, about the drift
    else:
        here.until("Memcached", name)
    assert len(here.names("Service")) == len(here.names("Deployment")) == 1
    eventually(lambda: here.events(name))


def test_a_huge_refusal_still_fits_a_condition_and_quotes_no_secret(replica, sync):
    bad_keys = {f"{'key ' * 60}{number}": "v" for number in range(150)}
    typed = secret("typed") | {"stringData": {"password": ["hunter2"]}}
    sync.repo.commit({"a.yaml": [configmap("c", **bad_keys), typed]})
    sync.create()
    sync.until("Synced", "False")
    assert all(len(each["message"].encode()) <= 32768 for each in conditions(sync.live).values())
    shown = json.dumps([sync.live, sync.system.events(sync.name)]) + replica.daemon.text
    assert "typed" in shown
    assert "hunter2" not in shown
    assert base64.b64encode(b"hunter2").decode() not in shown


def test_an_unknown_field_is_the_users_typo_and_no_outage(replica, sync):
    sync.repo.commit({"a.yaml": deployment("web", replicaz=2)})
    sync.create()
    assert "replicaz" in sync.until("Synced", "False", "InvalidManifest")["message"]
    assert replica.daemon.get("/readyz")[0] == 200


@contextmanager
def in_the_dark(replica, plural):
    """The next write of this kind takes effect, and the daemon hears nothing of it.

    It can ask again once the yielded function is called. Its watch stays dead to the end.
    """
    proxy = replica.proxy
    eventually(lambda: proxy.spoil_watches("half-open", {plural}))
    lost = proxy.on(writes_to(plural), lose_reply)
    proxy.on(lambda call: f"/{plural}/" in call.path and lost.hits, refuse(503), times=999)
    try:
        yield proxy.rules.clear
    finally:
        proxy.rules.clear()
        proxy.spoil_watches("cut", {plural})


def verdict_on(here, name, generation):
    """The conditions, once they are of this generation and the API server is no obstacle."""

    def judged():
        found = conditions(here.get("Module", name))
        synced = found["Synced"]
        return (synced["observedGeneration"], synced["status"]) == (generation, "True") and found

    return eventually(judged)


def test_a_write_whose_reply_was_lost_is_not_taken_for_undone(replica, here):
    here.create(module("web"))
    here.until("Module", "web")
    with in_the_dark(replica, "deployments") as let_it_ask:
        here.patch("Module", "web", {"spec": {"image": "registry.example/web:2.0"}})
        eventually(lambda: image_of(here, "web") != IMAGE)
        here.patch("Module", "web", {"spec": {"image": IMAGE}})
        let_it_ask()
        verdict_on(here, "web", 3)
        assert image_of(here, "web") == IMAGE


def test_a_lost_reply_never_lends_a_new_generation_the_old_health(replica, here):
    here.create(module("web"))
    here.until("Module", "web")
    with in_the_dark(replica, "deployments") as let_it_ask:
        since = len(replica.proxy.calls)
        here.patch("Module", "web", {"spec": {"image": MISSING_IMAGE}})
        eventually(lambda: image_of(here, "web") != IMAGE)
        let_it_ask()
        verdict_on(here, "web", 2)
    sent = [json.loads(c.body) for c in replica.proxy.calls[since:] if c.path.endswith("/status")]
    claims = [conditions(body)["Ready"] for body in sent if conditions(body)]
    assert {claim["status"] for claim in claims if claim["observedGeneration"] == 2} == {"False"}


def test_a_lost_reply_never_takes_the_enforced_commit_back(replica, sync, here):
    sync.push({"c.yaml": configmap("c", key="old")})
    sync.until()
    with in_the_dark(replica, "gitsyncs") as let_it_ask:
        newer = sync.repo.commit({"c.yaml": configmap("c", key="new")})
        eventually(lambda: sync.status["enforcedRevision"] == newer)
        broken = sync.repo.commit({"d.yaml": "kind: ["})
        replica.daemon.wait_for("fetched", revision=broken[:12])
        let_it_ask()
        sync.until("Synced", "False", "InvalidManifest")
        assert sync.status["enforcedRevision"] == newer
        eventually(lambda: value_of(here, "c") == "new")


def test_a_child_whose_creation_got_no_reply_is_pruned_with_its_commit(replica, sync, here):
    sync.push({"c.yaml": configmap("c"), "s.yaml": service("gets-the-kind-watched")})
    sync.push({"s.yaml": None})
    with in_the_dark(replica, "services") as let_it_ask:
        sync.repo.commit({"s.yaml": service("short-lived")})
        eventually(lambda: here.find("Service", "short-lived"))
        reverted = sync.repo.commit({"s.yaml": None})
        replica.daemon.wait_for("fetched", revision=reverted[:12])
        let_it_ask()
        sync.until("Synced")
        assert not here.find("Service", "short-lived")
        assert sync.status["kinds"] == ["v1/ConfigMap"]


def test_a_watch_lists_again_when_the_server_comes_back_at_an_older_version(replica, here):
    async def from_before_the_restore(call, forward):
        answer = await forward()
        page = json.loads(answer.body)
        page["metadata"]["resourceVersion"] += "000"
        answer.body = json.dumps(page).encode()
        return answer

    async def follow():
        async with connect(Target(replica.kubeconfig)) as client:
            endpoint = await Discovery(client).endpoint(Type("v1", "ConfigMap"))
            store = Store(lambda old, new: None)
            watch = Watch(client, endpoint, store, Live, namespace=here.namespace)
            await watch.relist()
            here.delete("ConfigMap", "lost")
            following = asyncio.create_task(watch.follow())
            try:
                await asyncio.to_thread(eventually, lambda: not store.objects, 10)
            finally:
                following.cancel()

    here.create(configmap("lost"))
    replica.proxy.on(lambda call: call.path == here.path("ConfigMap"), from_before_the_restore)
    outage = replica.proxy.on(lambda call: call.path == here.path("ConfigMap"), refuse(500))
    asyncio.run(follow())
    assert outage.hits[0].is_watch


def test_a_404_on_an_owners_watch_does_not_leave_the_daemon_deaf(replica, here):
    gone = replica.proxy.on(lambda c: c.is_watch and c.path.endswith("/memcacheds"), refuse(404))
    eventually(lambda: replica.proxy.spoil_watches("cut", {"memcacheds"}))
    eventually(lambda: gone.hits)
    here.create(memcached("carts"))
    eventually(lambda: here.find("Deployment", "carts"), 20)


def test_a_status_field_that_the_server_drops_is_reported_and_sent_no_more(cluster, replica, here):
    path = here.path(CRD, "modules.driftmend.dev")
    field = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/readyReplicas"

    def change(**operation):
        status, answer = cluster.request("PATCH", path, [operation | {"path": field}], JSON_PATCH)
        assert status == 200, answer

    def is_dropped():
        patched = here.patch("Module", "probe/status", {"status": {"readyReplicas": 0}})
        return "readyReplicas" not in patched.get("status", {})

    schema = here.get(CRD, "modules.driftmend.dev")["spec"]["versions"][0]["schema"]
    declared = schema["openAPIV3Schema"]["properties"]["status"]["properties"]["readyReplicas"]
    here.create(module("probe", replicas=0))
    change(op="remove")
    try:
        eventually(is_dropped)
        here.create(module("web"))
        here.until("Module", "web")
        replica.daemon.scheduled_runs(2)
        with cluster.audit() as log:
            here.patch("Module", "web", {"metadata": {"labels": {"look": "again"}}})
            replica.daemon.scheduled_runs(3)
        assert not [write for write in log.writes if write.subresource == "status"]
        (warning,) = replica.daemon.log("the server drops a status field", field="readyReplicas")
        assert "driftmend install" in warning["hint"]
    finally:
        change(op="add", value=declared)
