"""`driftmend preview` as users run it: exit codes, policies, secrets and stacks."""

import base64
import json
from pathlib import Path

import pytest

from driftmend.engine.code import Code
from tests.e2e.preview.session import open_session
from tests.support import manifests as m
from tests.support.access import Objects, Sync, conditions
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.previews import every_output, report, steps
from tests.support.product import Driftmend
from tests.support.repo import Repo, write_files

STACK = """
import pulumi
import pulumi_kubernetes as k8s

from driftmend import Resource, Spec, stack


class VaultSpec(Spec):
    edition: int = 1


CHILDREN = ["v1/ConfigMap", "v1/Service", "driftmend.dev/v1alpha1/Module"]


@stack("GROUP/v1", "Vault", children=CHILDREN)
def vault(vault: Resource[VaultSpec]) -> None:
    token = pulumi.Output.secret(f"planted-in-a-stack-{vault.spec.edition}")
    door = k8s.core.v1.Service("door", spec={"ports": [{"port": 80}]})
    k8s.core.v1.ConfigMap("address", data={"ip": door.spec.cluster_ip})
    k8s.core.v1.ConfigMap("token", data={"token": token, "colour": "red"})
    k8s.apiextensions.CustomResource(
        "app",
        api_version="driftmend.dev/v1alpha1",
        kind="Module",
        spec={"image": "registry.example/app:1", "env": [{"name": "TOKEN", "value": token}]},
    )
"""


@pytest.fixture
def stacks(driftmend: Driftmend, namespace: str, tmp_path: Path) -> Path:
    write_files(tmp_path, {"stacks/vault.py": STACK.replace("GROUP", f"{namespace}.example.com")})
    driftmend("install", "--stacks", tmp_path / "stacks")
    return tmp_path / "stacks"


def test_exit_codes(driftmend: Driftmend, sync: Sync, repo: Repo) -> None:
    repo.commit({"a.yaml": m.memcached("carts")})
    sync.create()
    driftmend("sync")
    assert "No changes" in driftmend("preview", "--expect-no-changes", cwd=repo.path).stdout

    write_files(repo.path, {"a.yaml": m.memcached("carts", size=3)})
    text = driftmend("preview", repo.path).stdout
    assert "spec.replicas: 1 -> 3" in text
    assert "\x1b" not in text
    assert "warning" not in text
    found = driftmend("preview", repo.path, "--expect-no-changes", "--output", "json", code=3)
    assert json.loads(found.stdout)["summary"]["update"] == 2

    write_files(repo.path, {"a.yaml": m.memcached("carts", size=5)})
    flags = ("--expect-no-changes", "--output", "markdown")
    failed = driftmend("preview", *flags, cwd=repo.path, code=1)
    assert failed.error.startswith("a.yaml:")
    assert failed.error in failed.stdout

    for wrong in (["--all"], ["--repo", repo.url], ["--output", "yaml"]):
        driftmend("preview", repo.path, *wrong, code=2)
    driftmend("preview", repo.path / "misspelt", code=2)


@pytest.mark.usefixtures("servers")
def test_it_works_before_install(repo: Repo, tmp_path: Path) -> None:
    write_files(repo.path, {"a.yaml": [m.namespace_named("shop"), m.memcached("carts", "shop")]})
    with fresh_cluster(controllers=False) as bare, bare.audit() as log:
        done = Driftmend(bare.daemon_kubeconfig, tmp_path)("preview", repo.path, "-o", "json")
    found = json.loads(done.stdout)
    assert [(step["op"], step["kind"], step["held"]) for step in found["steps"]] == [
        ("create", kind, None) for kind in ("Namespace", "Memcached", "Deployment", "Service")
    ]
    assert any("run `driftmend install`" in warning for warning in found["warnings"])
    assert log.writes == []


def test_a_mandatory_violation_stops_the_daemon_and_the_preview_alike(
    driftmend: Driftmend, sync: Sync, repo: Repo, here: Objects, tmp_path: Path
) -> None:
    write_files(tmp_path, {"policy.json": json.dumps({"pinned-image": "mandatory"})})
    flags = ("--policy-config", tmp_path / "policy.json")
    latest = "registry.example/web:latest"
    ports = [{"name": "http", "containerPort": 80}]
    loose = m.deployment("plain")
    loose["spec"]["template"]["spec"]["containers"][0]["image"] = latest
    before = [m.module("web"), m.deployment("plain"), m.configmap("old")]
    after = [m.module("web", image=latest, ports=ports), loose, m.configmap("new")]

    with driftmend.running(*flags):
        sync.push({"all.yaml": before})
        sync.until("Ready")
        running = {each["metadata"]["name"]: each["spec"] for each in here.all("Deployment")}
        write_files(repo.path, {"all.yaml": after})
        found = driftmend("preview", repo.path, "--output", "json", *flags, code=1)
        unaware = driftmend("preview", repo.path).stdout

        told = [sync.push_failing({}, "PolicyViolation")]
        told += [here.until("Module", "web", "Synced", "False", "PolicyViolation")["message"]]

    shown = json.loads(found.stdout)
    assert {(s["op"], s["kind"], s["name"]): s["held"] for s in shown["steps"]} == {
        ("create", "ConfigMap", "new"): None,
        ("delete", "ConfigMap", "old"): "PruneHeld",
        ("update", "Deployment", "plain"): "PolicyViolation",
        ("update", "Module", "web"): None,
        ("update", "Deployment", "web"): "PolicyViolation",
        ("create", "Service", "web"): "PolicyViolation",
    }
    broken = [each for each in shown["violations"] if each["level"] == "mandatory"]
    for violation, name, message in zip(broken, ("plain", "web"), told, strict=True):
        assert violation["object"] == f"Deployment/{here.namespace}/{name}"
        assert f"{name}: mandatory policy pinned-image: {violation['message']}" in message
    assert {each["metadata"]["name"]: each["spec"] for each in here.all("Deployment")} == running
    assert conditions(here.get("Module", "web"))["Available"]["status"] == "True"
    assert {"old", "new"} <= here.names("ConfigMap")
    assert here.names("Service") == set()
    assert not any("differ" in warning for warning in shown["warnings"])
    assert "this command and the daemon differ in their policies" in unaware


def test_a_planted_secret_is_in_no_output_log_status_or_event(
    driftmend: Driftmend, cluster: Cluster, sync: Sync, repo: Repo, here: Objects, stacks: Path
) -> None:
    vault = f"{here.namespace}.example.com/v1"

    def files(edition: int, **secret: object) -> dict:
        value = f"planted-in-git-{edition}"
        return {
            "secret.yaml": m.secret("login", password=value) | secret,
            "vault.yaml": m.manifest(vault, "Vault", "main", None, spec={"edition": edition}),
        }

    # The first is refused when the file is read, and the other two by the server.
    rejected = [files(3, stringData={"password": ["planted-in-git-3"]}), files(3, type="a/b")]
    rejected += [files(3, stringData={"bad key": "planted-in-git-3"})]
    with (
        open_session(cluster, stacks.parent, Code((stacks,))) as session,
        driftmend.running("--stacks", stacks) as daemon,
    ):
        write_files(repo.path, files(1))
        first = session.preview(repo.path, default_namespace=here.namespace)
        sync.push({})
        sync.until("Ready")
        write_files(repo.path, files(2))
        second = session.preview(repo.path)
        sync.push({})
        sync.until("Ready")
        seen = [every_output(first), every_output(second)]
        for edit in rejected:
            write_files(repo.path, edit)
            refused = session.preview(repo.path)
            assert refused.errors
            seen += [every_output(refused), str(refused.errors)]
            sync.push_failing({}, "")
            seen += [json.dumps(sync.status)]
        done = driftmend("preview", repo.path, "--stacks", stacks, "-vv", code=1)
        owners = [here.get(f"{vault}/Vault", "main"), here.get("Module", "app")]
    events = here.all("Event") + sync.system.all("Event")
    seen += [done.stdout, done.stderr, daemon.text, json.dumps(events)]
    seen += [json.dumps(owner["status"]) for owner in owners]

    assert "planted-in-a-stack" in json.dumps(here.get("Deployment", "app")["spec"])
    for word in ("planted-in", base64.b64encode(b"planted-i").decode()):
        assert [line for text in seen for line in text.splitlines() if word in line] == []
    changes = {
        (step["kind"], change["path"]): (change["old"], change["new"])
        for step in report(second)["steps"]
        for change in step["changes"]
    }
    assert changes.pop(("Vault", "spec.edition")) == (1, 2)
    assert set(changes.values()) == {("[secret]", "[secret]")}
    assert {kind for kind, _ in changes} == {"Secret", "ConfigMap", "Module", "Deployment"}
    assert ("Secret", "data.password") in changes
    assert "create ConfigMap address (DependencyNotReady)" in steps(first)
    assert '"new": "[unknown]"' in every_output(first)


def test_all_shows_what_an_edited_stack_would_do_to_resources_from_anywhere(
    driftmend: Driftmend, here: Objects, stacks: Path
) -> None:
    here.create(m.manifest(f"{here.namespace}.example.com/v1", "Vault", "by-hand", None, spec={}))
    driftmend("sync", "--stacks", stacks, "--wait", "2m")
    command = ("preview", "--all", "--stacks", stacks, "--expect-no-changes", "--output", "json")
    driftmend(*command)

    file = stacks / "vault.py"
    file.write_text(file.read_text().replace('"red"', '"blue"').replace("app:1", "app:2"))
    found = json.loads(driftmend(*command, code=3).stdout)
    assert [(s["kind"], s["restartsPods"], s["changes"][0]["new"]) for s in found["steps"]] == [
        ("Module", False, "registry.example/app:2"),
        ("Deployment", True, "registry.example/app:2"),
        ("ConfigMap", False, "blue"),
    ]

    file.write_text("import nothing_of_the_kind\n")
    broken = driftmend(*command, code=1)
    assert "vault.py:1" in broken.error
    assert broken.stdout == ""


def test_line_ends_that_git_converts_are_no_change(
    driftmend: Driftmend, sync: Sync, repo: Repo
) -> None:
    generator = {"configMapGenerator": [{"name": "g", "files": ["f.txt"]}]}
    repo.commit({"kustomization.yaml": generator, "f.txt": "a\r\n", ".gitattributes": "* eol=crlf"})
    sync.create()
    driftmend("sync")
    assert "No changes" in driftmend("preview", "--expect-no-changes", cwd=repo.path).stdout
