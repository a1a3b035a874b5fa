"""The commands that need no cluster, and every command's answer to wrong usage."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from driftmend.programs.fetch import program
from tests.support.manifests import configmap, memcached, module, secret
from tests.support.network import kubeconfig_for, refusing_port
from tests.support.product import COMMAND, run
from tests.support.repo import write_files

pytestmark = pytest.mark.slow

REFUSED = Path(__file__).parents[1] / "support/samples/refuse"
CAUSES = {
    "forgotten-separator.yaml": (8, "---"),
    "merge-conflict.yaml": (7, "conflict"),
    "misspelt-field.yaml": (7, "sise"),
    "misspelt-kind-key.yaml": (1, "kind"),
    "same-object-twice.yaml": (9, "same-object-twice.yaml:1"),
    "size-too-large.yaml": (7, "Memcached shop/carts: spec.size is 5; it must be from 1 to 3"),
    "tab-indent.yaml": (7, "tab"),
}
AWKWARD = [
    *("y", "N", "yes", "on", "Off", "true", "null", "Null", "~", "", "=", "<<", "-", "--", "---"),
    *("1", "0644", "0o7", "0x1F", "1e3", "1_000", ".5", ".inf", ".nan", "12:30", "2026-01-01"),
    *(
        "_1",
        "1m",
        "a: b",
        "a #b",
        " a",
        "a ",
        "a\n",
        "a\n\n",
        "\n a",
        "a \nb",
        "a\n---\nb",
        "a\r\nb",
    ),
    *("\t", "\x1b[31m", "\x7f", "\x85", "\xa0", "\u2028", "\ufeff", "Grüße 🎉", "a  b " * 40),
]


def through_kubectl(text):
    kubectl = asyncio.run(program("kubectl", pinned=True))
    patch = ("patch", "--local", "--filename=-", "--type=merge", "--patch={}", "--output=json")
    done = subprocess.run([kubectl, *patch], input=text.encode(), capture_output=True, check=True)
    return [json.loads(each) for each in re.split(r"(?m)^(?=\{)", done.stdout.decode())[1:]]


def test_render_prints_objects_then_children_as_kubectl_reads_them(tmp_path):
    data = {f"k{number}": text for number, text in enumerate(AWKWARD)} | {"y": "1", "1e3": "2"}
    objects = [memcached("carts", "shop"), module("web"), secret("s", password="hunter2")]
    write_files(tmp_path, {"a.yaml": objects, "b.json": json.dumps(configmap("c", **data))})
    as_json = run("render", tmp_path, "--output", "json")
    as_yaml = run("render", tmp_path)
    listed = json.loads(as_json.stdout)
    assert (listed["apiVersion"], listed["kind"]) == ("v1", "List")
    items = listed["items"]
    assert [(o["kind"], o["metadata"]["namespace"], o["metadata"]["name"]) for o in items] == [
        ("Memcached", "shop", "carts"),
        ("Module", "default", "web"),
        ("Secret", "default", "s"),
        ("ConfigMap", "default", "c"),
        ("Deployment", "shop", "carts"),
        ("Service", "shop", "carts"),
        ("Deployment", "default", "web"),
    ]
    assert items[3]["data"] == data
    for printed in (as_json, as_yaml):
        assert through_kubectl(printed.stdout) == items
        assert all("advisory policy" in line for line in printed.stderr.splitlines())
        assert not re.search("hunter2|aHVudGVyMg|[\x1b\x7f\x85]", printed.stdout)


@pytest.mark.parametrize("name", sorted(file.name for file in REFUSED.iterdir()))
def test_render_refuses_a_bad_file_with_its_line(name):
    line, cause = CAUSES[name]
    result = run("render", name, cwd=REFUSED, code=1)
    assert result.error.startswith(f"{name}:{line}: ")
    assert cause in result.error.partition(": ")[2]
    assert result.stdout == ""


def test_render_warns_of_a_skipped_file_and_takes_flags_from_the_environment(tmp_path):
    write_files(tmp_path, {"values.yaml": "replicas: 2\n", "c.yaml": configmap("c")})
    result = run(
        "render", tmp_path, env={"DRIFTMEND_OUTPUT": "json", "DRIFTMEND_LOG_FORMAT": "json"}
    )
    assert len(json.loads(result.stdout)["items"]) == 1
    warning = json.loads(result.stderr)
    assert warning["level"] == "warning"
    assert "values.yaml" in warning["event"]


def test_crds_prints_one_for_each_kind_as_kubectl_reads_them():
    printed = run("crds").stdout
    found = through_kubectl(printed)
    assert found == list(yaml.safe_load_all(printed))
    kinds = [each["spec"]["names"]["kind"] for each in found]
    assert kinds == ["Chart", "GitSync", "Memcached", "Module"]


def test_help_imports_nothing_heavy():
    result = run("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"pulumi", "pulumi_kubernetes", "kubernetes", "pydantic", "aiohttp"}
    for command in ("crds", "demo", "install", "render", "run", "sandbox", "sync"):
        assert f"\n  {command} " in result.stdout


@pytest.mark.parametrize(
    ("command", "spared"),
    [("new", {"aiohttp", "kubernetes"}), ("sandbox", {"kubernetes", "pydantic", "apscheduler"})],
)
def test_a_command_does_not_import_what_only_others_need(command, spared):
    result = run(command, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & spared


WATCHING_STARTS = """
import sys
from driftmend.cli.main import main

def note(event, args):
    if event == "subprocess.Popen" and "driftmend.engine.worker" in args[1]:
        print("started after", sorted({"asyncio", "aiohttp", "structlog"} & sys.modules.keys()))

sys.addaudithook(note)
main()
"""


@pytest.mark.parametrize("command", ["preview", "render", "run", "sync"])
def test_the_fork_server_starts_before_a_command_s_slow_imports(command):
    words = [sys.executable, "-c", WATCHING_STARTS, command, "--no-such-flag"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "started after []\n")


def test_a_misspelt_command_gets_a_suggestion():
    assert "Did you mean 'render'?" in run("rendr", code=2).stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["run", "--schedule", "61 * * * *"], "61 * * * *"),
        (["run", "--schedule", "0 0 30 2 *"], "0 0 30 2 *"),
        (["run", "--timezone", "Mars/Olympus"], "Mars/Olympus"),
        (["run", "--listen", "8080"], "HOST:PORT"),
        (["sync", "--wait", "soon"], "soon"),
        (["sync", "--repo", ".", "-n", "shop"], "--default-namespace"),
        (["render", "no-such-folder"], "no-such-folder"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_wrong_usage_exits_2_with_the_cause(invoke, args, cause):
    result = invoke(*args)
    assert result.exit_code == 2
    assert cause in result.stderr.splitlines()[-1]
    assert result.stdout == ""


def test_stacks_run_where_no_file_can_be_written(tmp_path):
    write_files(tmp_path, {"a.yaml": memcached("carts")})
    full_disk = ("sh", "-c", 'ulimit -f 0 && exec "$@"', "sh")
    done = subprocess.run(
        [*full_disk, *COMMAND, "render", tmp_path], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "Deployment" in [each["kind"] for each in yaml.safe_load_all(done.stdout)]


def test_a_missing_kubeconfig_says_how_to_get_a_cluster():
    assert "driftmend sandbox up" in run("sync", code=1).error


@pytest.mark.parametrize("command", [["sync"], ["install"], ["run", "--listen", "127.0.0.1:0"]])
def test_an_unreachable_cluster_is_named(command, tmp_path):
    with refusing_port() as port:
        server = f"https://127.0.0.1:{port}"
        config = kubeconfig_for({"server": server}, tmp_path / "config")
        flags = ("--kubeconfig", config, "--context", "a")
        result = run(*command, *flags, code=1, env={"XDG_CACHE_HOME": str(tmp_path)})
    assert result.errors == [f"cannot reach the cluster at {server}: connection refused"]
