"""Metrics and notifications."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.access import SYSTEM, conditions
from tests.support.gauges import deploy, metric, samples, writes_to
from tests.support.manifests import IMAGE, MISSING_IMAGE, configmap, deployment, memcached, module
from tests.support.proxy import lose_reply
from tests.support.replica import Replica
from tests.support.waiting import eventually

HOOK = "/services/T0/s3cr3t"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        news = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(news)
        if not self.server.awake.is_set():
            self.server.awake.wait()
            return  # without an answer
        if self.server.is_limiting:
            self.send_response(429)
            self.send_header("Retry-After", "1")
            self.end_headers()
            return
        self.server.news.append(news | {"path": self.path})
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.asked, server.news, server.awake = [], [], threading.Event()
        server.is_limiting = False
        server.awake.set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.awake.set()
        server.shutdown()


@pytest.fixture(scope="module")
def replica(cluster, receiver, tmp_path_factory):
    url_file = tmp_path_factory.mktemp("signals") / "url"
    url_file.write_text(f"http://127.0.0.1:{receiver.server_port}{HOOK}\n")
    flags = ("--schedule", "@every 300ms", "--notify-url-file", url_file)
    with Replica(cluster, url_file.parent, *flags) as running:
        yield running.start()
    assert not [life.text for life in running.lives if "Traceback" in life.text]


def told(receiver, here):
    mine = (news for news in receiver.news if news["namespace"] == here.namespace)
    return [(news["name"], news["event"]) for news in mine]


def test_each_counter_moves_when_it_should(replica, sync, here):
    def moves(name, **labels):
        before = metric(replica, name, **labels)
        return lambda: metric(replica, name, **labels) - before

    drift, failures = moves("drift_mended_total"), moves("git_fetches_total", result="failed")
    made = moves("status_writes_total", kind="GitSync", result="made")
    calm = [
        made,
        moves("passes_total", kind="Memcached", result="ok"),
        moves("pass_duration_seconds_count", kind="Memcached"),
        moves("api_requests_total", method="PATCH", code="201"),
        moves("git_fetches_total", result="ok"),
        moves("status_writes_total", kind="GitSync", result="skipped"),
        moves("last_check_timestamp_seconds"),
    ]
    deploy(sync, {"a.yaml": [configmap("c"), memcached("carts")]})
    deploy(sync, {"b.yaml": configmap("new")})
    sync.until()
    replica.daemon.ticks(2)
    eventually(lambda: all(moved() > 0 for moved in calm))
    at_rest = made()
    replica.daemon.ticks(2)
    assert (made(), drift(), failures()) == (at_rest, 0, 0)

    here.delete("ConfigMap", "c")
    eventually(lambda: metric(replica, "drift_mended_total", kind="ConfigMap"))
    assert drift() == 1

    troubles = [
        failures,
        moves("passes_total", kind="GitSync", result="failed"),
        moves("passes_total", kind="GitSync", result="error"),
        moves("status_writes_total", kind="GitSync", result="failed"),
        moves("api_requests_total", method="PATCH", code="0"),
    ]
    replica.proxy.on(writes_to("gitsyncs"), lose_reply)
    sync.configure(ref="gone")
    eventually(lambda: all(moved() > 0 for moved in troubles))


def test_gauges_follow_the_owners_and_no_label_holds_a_name(replica, here):
    def owners(condition, status):
        return metric(replica, "owners", kind="Module", condition=condition, status=status)

    here.create(module("named-well"))
    here.create(module("named-badly", image=MISSING_IMAGE))
    here.create(module("named-loosely", image="registry.example/web"))
    eventually(lambda: (owners("Ready", "True"), owners("Degraded", "True")) == (2, 1))
    assert metric(replica, "policy_violations", policy="pinned-image") >= 1
    values = {value for each in samples(replica) for value in each.labels.values()}
    assert not [value for value in values if "named-" in value or here.namespace in value]

    for name in here.names("Module"):
        here.delete("Module", name)
    eventually(lambda: metric(replica, "owners") == metric(replica, "policy_violations") == 0)


def test_the_queue_depth_counts_owners_that_wait_for_a_worker(replica, here):
    with replica.proxy.stalled(lambda call: call.is_write, times=200):
        for number in range(35):
            here.create(module(f"m{number}", replicas=0))
        eventually(lambda: metric(replica, "queue_depth", queue="resources") == 35 - 32)
    eventually(lambda: metric(replica, "owners", condition="Ready", status="True") == 35)
    eventually(lambda: metric(replica, "queue_depth") == 0)


def test_each_change_is_told_once_and_a_restart_repeats_none(replica, receiver, here):
    here.create(module("web", image=MISSING_IMAGE))
    here.create(module("fine"))
    eventually(lambda: told(receiver, here))
    news, degraded = receiver.news[-1], conditions(here.get("Module", "web"))["Degraded"]
    assert (news["path"], news["kind"]) == (HOOK, "Module")
    assert (news["reason"], news["time"]) == (degraded["reason"], degraded["lastTransitionTime"])

    replica.stop()
    replica.start().daemon.ticks(2)
    here.patch("Module", "web", {"spec": {"image": IMAGE}})
    here.until("Module", "web")
    eventually(lambda: metric(replica, "notifications_total", result="sent"))
    assert told(receiver, here) == [("web", "degraded"), ("web", "recovered")]


def test_nothing_has_recovered_until_it_is_ready(replica, receiver, sync, here):
    def events():
        return [news["event"] for news in receiver.news if news["name"] == sync.name]

    deploy(sync, {"web.yaml": module("web", image=MISSING_IMAGE)})
    eventually(events)
    here.cluster.pause_node(here.namespace)
    deploy(sync, {"web.yaml": module("web")})
    here.until("Module", "web", "Degraded", "False")
    sync.until("Degraded", "False")
    # Posts are sent in order, so this one follows any about the GitSync.
    here.create(deployment("taken"))
    here.create(module("taken"))
    eventually(lambda: ("taken", "degraded") in told(receiver, here))
    assert events() == ["degraded"]

    here.cluster.resume_node(here.namespace)
    ready = sync.until()
    eventually(lambda: events() == ["degraded", "recovered"])
    last = [news for news in receiver.news if news["name"] == sync.name][-1]
    assert last["time"] == ready["lastTransitionTime"]


def test_a_change_is_told_though_the_reply_to_its_status_was_lost(replica, receiver, here):
    here.create(module("web"))
    here.until("Module", "web")
    lost = replica.proxy.on(
        lambda call: call.path.endswith("/status") and b"ImagePullBackOff" in call.body, lose_reply
    )
    here.patch("Module", "web", {"spec": {"image": MISSING_IMAGE}})
    eventually(lambda: lost.hits)
    assert eventually(lambda: told(receiver, here), 20) == [("web", "degraded")]


def test_a_manifest_cannot_mention_anybody_in_slack(replica, receiver, sync):
    sync.repo.commit({"<!channel> & co.yaml": "kind: ["})
    sync.create()
    (news,) = eventually(lambda: [each for each in receiver.news if each["name"] == sync.name])
    assert "&lt;!channel&gt; &amp; co.yaml" in news["text"]
    assert "<" not in news["text"]
    assert "<!channel> & co.yaml" in news["message"]


def test_a_receiver_that_hangs_delays_nothing_and_its_url_is_in_no_log(
    replica, receiver, sync, here
):
    receiver.awake.clear()
    here.create(module("web", image=MISSING_IMAGE))
    eventually(lambda: [news for news in receiver.asked if news["namespace"] == here.namespace])
    here.patch("Module", "web", {"spec": {"image": IMAGE}})
    here.until("Module", "web")
    deploy(sync, {"c.yaml": configmap("c")})
    assert told(receiver, here) == []

    receiver.awake.set()
    eventually(lambda: len(told(receiver, here)) == 2)
    assert told(receiver, here) == [("web", "degraded"), ("web", "recovered")]
    assert replica.daemon.log("cannot send a notification")
    for secret in ("s3cr3t", f":{receiver.server_port}"):
        assert secret not in replica.daemon.text + replica.daemon.get("/metrics")[1]


def test_what_a_rate_limit_held_back_is_sent_at_shutdown(replica, receiver, here, cluster):
    receiver.is_limiting = True
    for name in "abc":
        here.create(module(name, image=MISSING_IMAGE))
    for name in "abc":
        here.until("Module", name, "Degraded")
    replica.daemon.process.terminate()
    lease = ("coordination.k8s.io/v1", "leases", "driftmend", SYSTEM)
    eventually(lambda: not cluster.get(*lease)["spec"].get("holderIdentity"))
    assert told(receiver, here) == []
    receiver.is_limiting = False
    assert replica.daemon.process.wait(60) == 0
    assert sorted(told(receiver, here)) == [(name, "degraded") for name in "abc"]
    replica.start()
