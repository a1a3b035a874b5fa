"""Each status and each deploy is told once, by whichever process leads."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.controlling import fetch_now
from tests.support.loopback import HOST, serving
from tests.support.manifests import MISSING_IMAGE, deployment, service
from tests.support.waiting import eventually

FAST = ("--schedule", "@every 200ms")


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.news.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(servers, tmp_path):
    with ThreadingHTTPServer((HOST, 0), Receiver) as server, serving(server):
        server.news, server.url_file = [], tmp_path / "url"
        server.url_file.write_text(f"http://{HOST}:{server.server_port}/")
        yield server


def test_the_next_leader_posts_what_an_outage_held_up_and_nothing_else(hosted, sync, driftmend):
    gitea = hosted.gitea
    with driftmend.running(*FAST) as first:
        posted = hosted.push({"web.yaml": service("a")})
        hosted.until(posted, "success")
        hosted.until_recorded()
        before = len(gitea.posts)
        gitea.api_is_up.clear()
        missed = hosted.push({"web.yaml": service("b")})
        eventually(lambda: gitea.posts[before:])
        sync.until()
        newest = hosted.push({"web.yaml": service("c")})
        sync.until()
        with driftmend.running(*FAST, until="standing by") as second:
            first.process.terminate()
            first.process.wait()
            gitea.api_is_up.set()
            hosted.until(missed, "success")
            hosted.until_recorded()
            second.scheduled_runs(2)
    assert (hosted.states(missed), hosted.states(newest)) == (["success"], ["success"])
    assert not [path for path in gitea.posts[before:] if posted in path]


def test_a_restart_repeats_no_status_and_no_deploy(hosted, sync, here, driftmend, receiver):
    flags = (*FAST, "--notify-url-file", receiver.url_file, "--notify-deployed")
    with driftmend.running(*flags):
        first = hosted.push({"a.yaml": service("a"), "b.yaml": service("b")})
        eventually(lambda: receiver.news)
        unchanged = hosted.push({"README.md": "Hello"})
        hosted.until(unchanged, "success")
        here.cluster.pause_node(here.namespace)
        changed = service("b", selector={"app": "other"})
        second = hosted.push({"a.yaml": None, "b.yaml": changed, "web.yaml": deployment("web")})
        hosted.until(second, "pending")
        hosted.until_recorded()
    before = len(hosted.gitea.posts)
    with driftmend.running(*flags) as daemon:
        fetch_now(sync)
        daemon.scheduled_runs(2)
        assert (len(hosted.gitea.posts), len(receiver.news)) == (before, 1)
        here.cluster.resume_node(here.namespace)
        hosted.until(second, "success")
        eventually(lambda: receiver.news[1:])
    assert [(n["event"], n["revision"], n["previousRevision"]) for n in receiver.news] == [
        ("deployed", first, None),
        ("deployed", second, unchanged),
    ]
    changes = [(c["operation"], c["object"]["name"]) for c in receiver.news[1]["changes"]]
    assert changes == [("delete", "a"), ("update", "b"), ("create", "web")]


def test_a_single_sync_posts_too_and_the_next_repeats_nothing(hosted, here, driftmend):
    revision = hosted.push({"web.yaml": deployment("web", container={"image": MISSING_IMAGE})})
    here.cluster.pause_node(here.namespace)
    driftmend("sync")
    assert hosted.states(revision) == ["pending"]

    here.cluster.resume_node(here.namespace)
    eventually(lambda: "ImagePullBackOff" in str(here.all("Pod")))
    for _ in range(2):
        driftmend("sync")
        assert hosted.states(revision) == ["pending", "failure"]
    hosted.until(revision, "failure", "cannot pull the image")


def test_a_deploy_is_told_when_it_ends_though_a_newer_commit_is_refused(
    hosted, here, driftmend, receiver
):
    with driftmend.running(*FAST, "--notify-url-file", receiver.url_file, "--notify-deployed"):
        here.cluster.pause_node(here.namespace)
        good = hosted.push({"web.yaml": deployment("web")})
        hosted.until(good, "pending")
        hosted.until(hosted.push({"more.yaml": "kind: ["}), "failure")
        here.cluster.resume_node(here.namespace)
        hosted.until(good, "success")
        deploys = eventually(lambda: [n for n in receiver.news if n["event"] == "deployed"])
    assert [each["revision"] for each in deploys] == [good]
