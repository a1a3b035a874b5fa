"""An exec plugin runs as it does under kubectl."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.kubeconfigs import (
    address_of,
    as_driftmend,
    as_kubectl,
    config,
    credential,
    python_plugin,
    written,
)
from tests.support.product import COMMAND, run
from tests.support.waiting import eventually


@pytest.fixture
def with_plugin(cluster, tmp_path):
    """A kubeconfig whose plugin runs the code, and then answers with the administrator's token."""

    def write(code, address=None, **more):
        answer = f"print({credential(token=cluster.sandbox.token)!r})"
        plugin = python_plugin(f"import os, sys, time\n{code}\n{answer}", **more)
        (tmp_path / "kube").mkdir()
        address = address_of(cluster) | (address or {})
        return written(tmp_path / "kube" / "config", config(address, {"exec": plugin}))

    return write


@pytest.mark.parametrize("with_cluster", [True, False])
def test_a_plugin_gets_what_kubectl_gives_it(
    cluster, with_plugin, tmp_path, monkeypatch, with_cluster
):
    seen = "os.getcwd(), os.environ['OWN'], os.environ['OURS'], os.environ['KUBERNETES_EXEC_INFO']"
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    target = with_plugin(
        f"print({seen}, file=open('seen', 'a'))",
        {"tls-server-name": "localhost", "extensions": [extension]},
        env=[{"name": "OWN", "value": "own"}],
        provideClusterInfo=with_cluster,
        interactiveMode="Never",
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OURS", "ours")
    assert as_kubectl(cluster, target) == as_driftmend(target)
    lines = [line.split(" ", 3) for line in (tmp_path / "seen").read_text().splitlines()]
    theirs, ours = ([*words, json.loads(info)] for *words, info in (lines[0], lines[-1]))
    assert ours == theirs
    assert ("cluster" in ours[3]["spec"]) == with_cluster


def test_a_failing_plugin_s_own_words_are_seen(with_plugin):
    target = with_plugin("sys.exit('please log in\\nagain')")
    result = run("status", "--kubeconfig", target.kubeconfig, code=1)
    assert result.stderr.startswith("please log in\nagain\nerror: ")
    assert result.errors[0].endswith("failed with exit code 1")


def test_a_plugin_can_ask_on_the_terminal_and_no_spinner_erases_the_question(with_plugin, tmp_path):
    asking = "os.write(2, b'Code: '); time.sleep(1.5); os.write(2, b'?')"  # a spinner takes 1 s
    target = with_plugin(f"{asking}; open({str(tmp_path / 'typed')!r}, 'w').write(input())")
    screen, terminal = pty.openpty()
    command = [*COMMAND, "status", "--kubeconfig", target.kubeconfig]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **streams):
        os.close(terminal)
        shown = b""
        while not shown.endswith(b"?"):
            shown += os.read(screen, 1)
        os.write(screen, b"123456\n")
        with suppress(OSError):
            while os.read(screen, 4096):
                pass
    os.close(screen)
    assert shown.endswith(b"Code: ?")
    assert (tmp_path / "typed").read_text() == "123456"


@pytest.mark.parametrize("hangs_on_call", [1, 2], ids=["at the start", "on a renewal"])
def test_a_plugin_that_hangs_ends_with_the_daemon(cluster, with_plugin, tmp_path, hangs_on_call):
    expired = credential(token=cluster.sandbox.token, expirationTimestamp="2000-01-01T00:00:00Z")
    target = with_plugin(
        "print(file=open('calls', 'a'))\n"
        f"if os.path.getsize('calls') < {hangs_on_call}: print({expired!r}); sys.exit()\n"
        "os.fork(); print(os.getpid(), file=open('ids', 'a')); time.sleep(3600)"
    )
    command = [*COMMAND, "run", "--listen", "127.0.0.1:0", "--kubeconfig", target.kubeconfig]
    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    (ids := tmp_path / "ids").touch()
    with subprocess.Popen(command, cwd=tmp_path, **quiet) as daemon:
        eventually(lambda: len(ids.read_text().split()) == 2)
        daemon.send_signal(signal.SIGTERM)
        log = daemon.communicate(timeout=60)[1]  # the plugin and its child hold this pipe too
    assert (daemon.returncode, "Traceback" in log) == (0, False), log
