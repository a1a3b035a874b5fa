"""`status` in a pipe and on a terminal, as an administrator and with few permissions."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.e2e.seeing.world import World
from tests.support import manifests as m
from tests.support.cluster import fresh_cluster
from tests.support.product import COMMAND, Driftmend
from tests.support.waiting import eventually


def on_terminal(world: World, *args: str, **env: str) -> str:
    ours, theirs = pty.openpty()
    settings = {"NO_COLOR": "", "COLUMNS": "100", "PYTHONUTF8": "1"} | env
    settings = os.environ | world.driftmend.env | settings
    with subprocess.Popen([*COMMAND, *args], env=settings, stdout=theirs) as process:
        os.close(theirs)
        seen = b""
        with suppress(OSError):  # how a terminal says that its other end has closed
            while chunk := os.read(ours, 4096):
                seen += chunk
    os.close(ours)
    assert process.returncode == 0
    return seen.decode()


def test_the_table_has_the_broken_ones_first_and_is_plain_in_a_pipe(world: World):
    world.within("pods").until("example.com/v1/Banner", "narrow", "Degraded")
    world.shop.until()
    result = world.driftmend("status")
    head, *rows = (line.split() for line in result.stdout.splitlines())
    assert head == ["NAMESPACE", "OWNER", "READY", "SYNCED", "REPLICAS", "REVISION", "REASON"]
    carts = ["shop", "memcached/carts", "True", "True", "2/2", world.shop.repo.head[:12], "Ready"]
    assert rows.index(["pods", "banner/narrow", "False", "False", "-", "-", "RenderFailed"]) < (
        rows.index(carts)
    )
    is_fine = [row[-1] == "Ready" for row in rows]
    assert is_fine == sorted(is_fine)
    assert result.stderr == ""


def test_one_namespace_as_json_has_the_commit_of_a_gitsync_elsewhere(world: World):
    world.shop.until()
    found = json.loads(world.driftmend("status", "-n", "shop", "--output", "json").stdout)
    assert found["daemon"] is True
    assert {(o["namespace"], o["revision"]) for o in found["owners"]} == {
        ("shop", world.shop.repo.head)
    }


def test_one_owner_shows_its_tree_origin_outputs_and_events(world: World):
    world.shop.until()
    text = world.driftmend("status", "BN/sale", env={"PYTHONUTF8": "1"}).stdout
    assert re.search(r"GitSync driftmend-system/shop .*\n +└─ Banner shop/sale .*\n +└─ Conf", text)
    assert re.search(rf"Commit +{world.shop.repo.head[:12]} .*\n +File +apps/sale.yaml", text)
    assert re.search(r"Outputs\n +configMap +sale\n", text)
    assert re.search(r"Conditions\n +Ready +True", text)
    assert re.search(r"Events\n.* ago +Ready", text)


def test_a_terminal_has_colour_unless_no_color_is_set(world: World):
    args = ("status", "-n", "shop", "-A")
    coloured, plain = on_terminal(world, *args), on_terminal(world, *args, NO_COLOR="1")
    assert "\x1b[31m" in coloured
    assert "\x1b" not in plain
    assert "banner/narrow" in plain
    assert "For the cause: driftmend why " in plain


def test_a_name_in_two_namespaces_asks_for_one(world: World):
    error = world.driftmend("why", "Modules.driftmend.dev/web", code=1).error
    assert error == "there is a Module web in each of pods and shop; choose one with -n"


def test_watch_prints_each_change_until_interrupted(world: World):
    namespace = world.cluster.new_namespace()
    command = [*COMMAND, "status", "--watch", "-o", "json", "-n", namespace]
    env = os.environ | world.driftmend.env
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            frames = (json.loads(line)["owners"] for line in process.stdout)
            assert next(frames) == []
            world.within(namespace).create(m.memcached("late"))
            assert any(owners and owners[0]["state"] == "Ready" for owners in frames)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_a_reader_with_few_permissions_gets_notes_and_nothing_is_written(world: World, tmp_path):
    rule = {"apiGroups": ["driftmend.dev", "apps"], "resources": ["*"], "verbs": ["get", "list"]}
    rbac, pods = "rbac.authorization.k8s.io", world.within("pods")
    pods.create(m.manifest(f"{rbac}/v1", "Role", "reader", None, rules=[rule]))
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "User", "name": "reader"}],
    }
    pods.create(m.manifest(f"{rbac}/v1", "RoleBinding", "reader", None, **binding))
    pods.until("Module", "hungry", "Degraded")
    reader = Driftmend(world.cluster.user_kubeconfig("reader"), tmp_path)
    with world.cluster.audit() as log:
        why = reader("why", "module/hungry", "-n", "pods")
        table = reader("status", "-n", "pods")
        everywhere = reader("status", code=1)
    assert "keeps running out of memory" in why.stdout
    for hidden in ("pods", "events", "CRDs", "Leases"):
        assert f"warning: {hidden} may not be read" in why.stderr
    assert "module/hungry" in table.stdout
    assert "warning: Memcached resources may not be listed" in table.stderr
    assert everywhere.error.endswith("name a namespace with -n")
    assert {request.verb for request in log.requests if request.user == "reader"} == {"get", "list"}


@pytest.mark.usefixtures("servers")
def test_without_a_daemon_it_says_so(tmp_path):
    with fresh_cluster(controllers=False) as cluster:
        driftmend = Driftmend(cluster.kubeconfig, tmp_path)
        assert "run `driftmend install`" in driftmend("status", code=1).error
        driftmend("install")
        eventually(lambda: cluster.create("memcacheds", m.memcached("idle"), "default"))
        result = driftmend("why", "memcached/idle")
    assert "No daemon has reconciled the current spec of Memcached default/idle" in result.stdout
    assert "Start a daemon with `driftmend run`" in result.stdout
    assert result.stderr.startswith("warning: no daemon holds the Lease")


@pytest.mark.parametrize(
    ("words", "offered"), [("why mem", "memcached/carts"), ("status -n shop bn/", "bn/sale")]
)
def test_a_shell_completes_owners(world: World, words: str, offered: str):
    asking = {
        "_DRIFTMEND_COMPLETE": "bash_complete",
        "COMP_WORDS": f"driftmend {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    lines = eventually(lambda: world.driftmend(env=asking).stdout.split())
    assert f"plain,{offered}" in lines
    assert "plain,bn/narrow" not in lines
