"""Many GitSyncs share their work, and nothing slow holds up what does not depend on it."""

import asyncio
import os
import shutil
from contextlib import contextmanager

import pytest

from driftmend.programs.fetch import program
from tests.support.controlling import (
    NEVER,
    annotate,
    assert_corrects_drift,
    edit,
    fetch_now,
    sibling,
    store_secret,
    uid,
    value,
)
from tests.support.git_servers import https_server
from tests.support.manifests import configmap
from tests.support.product import Driftmend
from tests.support.repo import Repo
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

OVERLAYS = 8
MORE_THAN_THE_WORKERS = 33


class Programs:
    """The real git and kustomize, behind scripts that note each run and can hold it."""

    def __init__(self, folder):
        self.folder = folder
        real = {"git": shutil.which("git"), "kustomize": asyncio.run(program("kustomize"))}
        for name, path in real.items():
            (folder / name).write_text(
                f'#!/bin/sh\necho "$*" >> "{folder}/{name}.runs"\n'
                f'while [ -e "{folder}/{name}.held" ]; do /bin/sleep 0.1; done\n'
                f'exec "{path}" "$@"\n'
            )
            (folder / name).chmod(0o755)

    def forget(self):
        for name in ("git", "kustomize"):
            (self.folder / f"{name}.runs").write_text("")

    def runs(self, name, words=""):
        lines = (self.folder / f"{name}.runs").read_text().splitlines()
        return sum(words in line for line in lines)

    @contextmanager
    def holding(self, name):
        self.forget()
        (held := self.folder / f"{name}.held").touch()
        try:
            yield
        finally:
            held.unlink()


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return Programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="module")
def daemon(cluster, programs, tmp_path_factory):
    command = Driftmend(cluster.daemon_kubeconfig, tmp_path_factory.mktemp("daemon"))
    path = f"{programs.folder}{os.pathsep}{os.environ['PATH']}"
    with command.running("--schedule", NEVER, env={"PATH": path}) as running:
        yield running


@pytest.fixture
def elsewhere(sync, here, tmp_path):
    """The server of a repository that has nothing to do with the others, and its GitSync."""
    repo = Repo(tmp_path / "unrelated")
    repo.commit({"own.yaml": configmap("unrelated")})
    with https_server(repo, None, tls=False) as server:
        other = sibling(sync, "unrelated")
        other.repo = repo
        other.create(repo=server.url, defaultNamespace=here.namespace)
        other.until()
        yield server, other


def base(*names, key="one"):
    files = {f"base/{name}.yaml": configmap(name, key=key) for name in names}
    return files | {"base/kustomization.yaml": {"resources": [f"{name}.yaml" for name in names]}}


def overlay(number, **more):
    fields = {"resources": ["../base"], "namePrefix": f"{number}-"} | more
    return {f"{number}/kustomization.yaml": fields}


def overlays_of(sync, **spec):
    files = base("stays", "leaves")
    for number in range(OVERLAYS):
        files |= overlay(number)
    sync.repo.commit(files)
    syncs = [sibling(sync, str(number)) for number in range(OVERLAYS)]
    for number, each in enumerate(syncs):
        each.create(path=str(number), defaultNamespace=sync.name, **spec)
    for each in syncs:
        each.until()
    return syncs


def trigger(sync, token="now"):
    annotate(sync.system, "GitSync", sync.name, trigger=token)


def test_those_that_prune_together_ask_each_other_together(
    sync, repo, here, cluster, programs, elsewhere
):
    with https_server(repo) as server:
        login = store_secret(sync.system, sync.name, server.secret)
        syncs = overlays_of(sync, repo=server.url, secretRef=login)
        repo.commit(base("stays"))
        programs.forget()
        with cluster.audit() as log:
            with elsewhere[0].gate:  # so that all ask before the first has its answer
                for each in syncs:
                    trigger(each)
                eventually(lambda: all(it.status["enforcedRevision"] == repo.head for it in syncs))
            for each in syncs:
                each.until()
    assert not any(name.endswith("leaves") for name in here.names("ConfigMap"))
    assert programs.runs("kustomize") == OVERLAYS
    # Whoever asks a GitSync's remote reads its login first.
    assert sum(each.resource == "secrets" for each in log.requests) <= 4 * OVERLAYS


def test_a_commit_that_changes_one_overlay_is_read_and_built_once(sync, repo, programs):
    syncs = overlays_of(sync)
    repo.commit(overlay(0, commonAnnotations={"changed": "yes"}))
    programs.forget()
    for each in syncs:
        fetch_now(each)
        assert each.status["revision"] == repo.head
    assert programs.runs("kustomize") == 1
    assert programs.runs("git", " log ") == 1
    assert programs.runs("git", "cat-file --batch") == 1


def test_only_the_delete_waits_for_a_remote_that_hangs(daemon, sync, repo, here, elsewhere):
    files = {f"{name}.yaml": configmap(name, key="one") for name in ("settings", "old", "more")}
    sync.push(files, schedule=NEVER)
    changes = {"settings.yaml": configmap("settings", key="two"), "new.yaml": configmap("new")}
    repo.commit(changes | {"old.yaml": None})
    with elsewhere[0].gate:
        trigger(sync)
        eventually(lambda: value(here) == "two" and here.find("ConfigMap", "new"))
        assert_corrects_drift(here, "two")
        assert here.find("ConfigMap", "old")
        assert "lastHandledTrigger" not in sync.status
    eventually(lambda: sync.status.get("lastHandledTrigger"))
    assert not here.find("ConfigMap", "old")


def test_commits_that_come_faster_than_the_answers_still_get_a_status(sync, repo, here, elsewhere):
    sync.push({f"{name}.yaml": configmap(name) for name in ("settings", "old", "more")})
    with elsewhere[0].gate:
        repo.commit({"old.yaml": None})
        eventually(lambda: sync.status["enforcedRevision"] == repo.head)
        repo.commit({})
        assert "pruning waits" in sync.until("Synced", "False", "DependencyNotReady")["message"]
        assert here.find("ConfigMap", "old")
    sync.until()
    assert not here.find("ConfigMap", "old")


def test_an_object_that_moves_to_a_slow_remote_is_kept_for_it(sync, repo, here, elsewhere):
    server, heir = elsewhere
    files = {f"{name}.yaml": configmap(name) for name in ("stays", "first", "moving", "more")}
    sync.push(files, schedule=NEVER)
    before = uid(here, "ConfigMap", "moving")
    repo.commit({"first.yaml": None})
    fetch_now(sync)  # an answer that is older than the move
    heir.repo.commit({"moving.yaml": configmap("moving", key="moved")})
    repo.commit({"moving.yaml": None})
    with server.gate:
        trigger(sync)
        eventually(lambda: sync.status["enforcedRevision"] == repo.head)
    eventually(lambda: sync.status["lastHandledTrigger"] == "now")
    fetch_now(heir)
    eventually(lambda: value(here, "moving") == "moved")
    assert uid(here, "ConfigMap", "moving") == before


@pytest.mark.parametrize("slow", ["git", "kustomize"])
@pytest.mark.parametrize("cause", ["schedule", "trigger", "ref"])
def test_drift_is_corrected_while_the_next_commit_is_slow(sync, repo, here, programs, slow, cause):
    schedule = "@every 200ms" if cause == "schedule" else NEVER
    first = sync.push(base("settings"), path="base", schedule=schedule)
    with programs.holding(slow):
        repo.commit(base("settings", key="two"))
        if cause == "trigger":
            trigger(sync)
        elif cause == "ref":
            sync.configure(ref="main")
        eventually(lambda: programs.runs(slow))
        for _ in range(2):
            edit(here)
            eventually(lambda: value(here) == "one", timeout=30)  # before the program's own limit
        status = sync.status
        assert (status["revision"], status["observedGeneration"]) == (first, 1)
        assert "lastHandledTrigger" not in status
    sync.until()
    assert value(here) == "two"


def test_a_resumed_gitsync_does_not_go_back_to_the_commit_before(sync, repo, here, programs):
    sync.push(base("settings"), path="base", schedule=NEVER)
    (witness := sibling(sync, "witness")).create(path="base/absent")
    annotate(sync.system, "GitSync", sync.name, suspend="for a fix")
    fetch_now(sync)
    edit(here)
    repo.commit(base("settings", key="two"))
    with programs.holding("kustomize"):
        annotate(sync.system, "GitSync", sync.name, suspend=None, trigger="now")
        eventually(lambda: programs.runs("kustomize"))
        for _ in range(3):  # the resumed one has had as many turns
            fetch_now(witness)
        assert value(here) == "by hand"
    eventually(lambda: value(here) == "two")


def test_more_slow_gitsyncs_than_workers_hold_up_no_drift(sync, here, elsewhere):
    server, _ = elsewhere
    sync.push({"settings.yaml": configmap("settings", key="one")}, schedule=NEVER)
    slow = [sibling(sync, str(number)) for number in range(MORE_THAN_THE_WORKERS)]
    with server.gate:
        asked = len(server.requests)
        for each in slow:
            each.create(repo=server.url, path="absent")
        eventually(lambda: len(server.requests) > asked)
        edit(here)
        eventually(lambda: value(here) == "one", timeout=30)  # before git's own limit
        assert not any("conditions" in each.status for each in slow)
    for each in slow:
        eventually(lambda each=each: each.status.get("fetchedRevision"))
