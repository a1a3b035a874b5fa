"""The real Pulumi CLI, on exports of a real cluster."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from driftmend.programs.bundled import bundled
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.manifests import autoscaler, deployment, manifest, memcached, module, secret
from tests.support.product import Driftmend
from tests.support.repo import Repo, write_files

PLANTED = {
    "old password": "planted-old-password",
    "new password": "planted-new-password",
    "pin": "planted-pin",
    "pin of a deleted owner": "planted-for-closed",
    "old token": "planted-old-token",
    "new token": "planted-new-token",
    "code": "7391846205",
    "in the stack": "planted-in-the-stack",
}
ODD_NAME = "system::odd$name:"
PACK = """
from pulumi_policy import PolicyPack, ResourceValidationPolicy
from words import TEXT

PolicyPack("house", [ResourceValidationPolicy("house", "Reports.", lambda _, say: say(TEXT))])
"""
CPU = {"requests": {"cpu": "2000m"}, "limits": {"cpu": "2000m"}}


def site(name, **spec):
    spec = {"password": PLANTED["old password"], "pin": PLANTED["pin"]} | spec
    return manifest("test.example.com/v1", "Site", name, None, spec=spec)


UNTOUCHED = [
    module("steady", workerSettings={"resources": CPU}),
    module("drifted"),
    module("scaled", replicas=1),
    autoscaler(deployment("scaled")),
    site("blog"),
    manifest("test.example.com/v1", "Locker", "locker", None, spec={"code": PLANTED["code"]}),
    manifest("rbac.authorization.k8s.io/v1", "Role", ODD_NAME, None),
]
BEFORE = [
    memcached("grown", size=1),
    memcached("gone"),
    site("shop"),
    site("closed", pin=PLANTED["pin of a deleted owner"]),
    secret("token", token=PLANTED["old token"]),
]
NEW = [
    memcached("new-cache", size=2, containerPort=900),
    module("new-web", ports=[{"name": "http", "containerPort": 80}], serviceAccountName="web"),
]
AFTER = [
    memcached("grown", size=3),
    site("shop", password=PLANTED["new password"], cacheSize=2),
    secret("token", token=PLANTED["new token"]),
    *NEW,
]


@dataclass
class World:
    """A synced repository with uncommitted changes, a cluster with drift, and their export."""

    cluster: Cluster
    driftmend: Driftmend
    repo: Repo
    stacks: Path
    namespace: str
    out: Path
    command: str = ""

    def __call__(self, *words, flags=(), code=0):
        return self.driftmend(*words, "--stacks", self.stacks, *flags, code=code)

    def shell(self, command):
        """As a user's shell would, with no way to the cluster."""
        home = self.out.parent / "home"
        home.mkdir(exist_ok=True)
        env = os.environ | {"HOME": str(home)}
        done = subprocess.run(["sh", "-c", command], env=env, capture_output=True, text=True)
        assert list(home.iterdir()) == []
        return done

    def pulumi(self, words):
        return self.shell(self.command.replace("pulumi preview", f"pulumi {words}"))

    def export(self, path, out):
        printed = self("export", path, "--out", out)
        return printed.stdout.splitlines()[1], printed.stderr


@pytest.fixture(scope="module")
def world(servers, tmp_path_factory) -> Iterator[World]:
    folder = tmp_path_factory.mktemp("export")
    with fresh_cluster(controllers=False) as cluster:
        stacks = shutil.copytree(Path(__file__).parent / "stacks", folder / "stacks")
        command, repo = Driftmend(cluster.daemon_kubeconfig, folder), Repo(folder / "repo")
        namespace = cluster.new_namespace()
        world = World(cluster, command, repo, stacks, namespace, folder / "it's an export")
        repo.commit({"untouched.yaml": UNTOUCHED, "changing.yaml": BEFORE})
        world("install")
        world("sync", "--repo", repo.path, "--default-namespace", namespace)
        cluster.kubectl("-n", namespace, "set", "env", "deployment/drifted", "DEBUG=by-hand")
        cluster.kubectl("-n", namespace, "scale", "deployment/scaled", "--replicas=4")
        write_files(repo.path, {"changing.yaml": AFTER})
        world.command, warnings = world.export(repo.path, world.out)
        assert "locker: its stack cannot run without the secret values" in warnings
        yield world


@pytest.fixture(scope="module")
def answer(world):
    """Of plain `pulumi preview --json`."""
    done = world.pulumi("preview --json --show-sames")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def diff(world):
    flags = ["--", "--diff", "--expect-no-changes"]
    return world("pulumi", "preview", world.repo.path, flags=flags, code=3)


def steps_of(answer):
    """The operation on each child, by the kinds and names of its owner and itself."""
    found = {}
    for step in json.loads(answer)["steps"]:
        state = step.get("newState") or step["oldState"]
        if state["type"].startswith("kubernetes:"):
            found[short(state["parent"]), short(step["urn"])] = step["op"]
    return found


def changes_of(answer):
    return {names: op for names, op in steps_of(answer).items() if op != "same"}


def short(urn):
    _, _, types, name = urn.split("::")
    return f"{types.rpartition(':')[2]}/{name.rpartition('/')[2]}"


def forms(value):
    raw = value.encode()
    encoded = base64.b64encode(raw)
    hashed = (raw, encoded, json.dumps(value).encode(), b'"' + encoded + b'"')
    return [value, encoded.decode(), *(hashlib.sha256(each).hexdigest() for each in hashed)]


def test_pulumi_and_driftmend_name_the_same_children_and_operations(world, answer):
    ours = json.loads(world("preview", world.repo.path, "--output", "json").stdout)["steps"]
    owner = lambda step: "/".join(step["owner"].split("/")[::2])  # noqa: E731
    assert changes_of(answer) == {(owner(s), f"{s['kind']}/{s['name']}"): s["op"] for s in ours}
    expected = {
        ("Memcached/new-cache", "Service/new-cache"): "create",
        ("Memcached/grown", "Deployment/grown"): "update",
        ("Memcached/grown", "Service/grown"): "same",
        ("Memcached/gone", "Deployment/gone"): "delete",
        ("Memcached/closed-cache", "Service/closed-cache"): "delete",
        ("Module/drifted", "Deployment/drifted"): "update",
        ("Module/steady", "Deployment/steady"): "same",
        ("Module/scaled", "Deployment/scaled"): "same",
        ("Site/blog", "Secret/blog-login"): "same",
        ("Site/shop", "Secret/shop-login"): "update",
        ("Memcached/shop-cache", "Deployment/shop-cache"): "update",
        ("Locker/locker", "Secret/locker"): "same",
        ("GitSync/default", "Role/system%3A:odd%24name%3A"): "same",
    }
    assert expected.items() <= steps_of(answer).items()


def test_the_real_engine_and_our_monitor_receive_the_same_inputs(world, answer, tmp_path):
    write_files(tmp_path, {"new.yaml": [each | place(each, world.namespace) for each in NEW]})
    rendered = json.loads(world.driftmend("render", tmp_path, "--output", "json").stdout)["items"]
    owners, children = rendered[: len(NEW)], rendered[len(NEW) :]
    assert {each["kind"].lower() for each in owners} == {
        file.stem for file in bundled("stacks").glob("[!_]*.py")
    }
    received = [
        step["newState"]["inputs"]
        for step in json.loads(answer)["steps"]
        if step["op"] == "create" and step["urn"].split("::")[2].count("$") == 2
    ]
    order = lambda each: (each["kind"], each["metadata"]["name"])  # noqa: E731
    assert len(children) == 4
    assert sorted(received, key=order) == sorted(children, key=order)


def place(each, namespace):
    return {"metadata": each["metadata"] | {"namespace": namespace}}


def test_the_diff_shows_old_and_new_values_and_the_changed_key_of_a_secret(diff):
    lines = {" ".join(line.split()) for line in diff.stdout.splitlines()}
    assert {"~ replicas: 1 => 3", "~ size: 1 => 3", '- value: "by-hand"'} <= lines
    for key in ("token", "url", "password "):
        assert f'~ {key}: "[secret]" => [secret]' in lines
    assert not any(line.startswith("~ fixed") for line in lines)


def test_no_secret_is_in_any_exported_file_or_output(world, answer, diff):
    texts = {"--json": answer, "stdout": diff.stdout, "stderr": diff.stderr}
    files = [file for file in world.out.rglob("*") if file.is_file()]
    texts |= {str(file): file.read_text(errors="replace") for file in files}
    urls = [f"db://app:{PLANTED[name]}@db" for name in ("old password", "new password")]
    needles = [form for value in (*PLANTED.values(), *urls) for form in forms(value)]
    assert {"snapshot.json", "resources.yaml", "live.json"} <= {file.name for file in files}
    assert [(name, n) for name, text in texts.items() for n in needles if n in text] == []
    assert not any("ciphertext" in text for text in texts.values())


def test_the_answer_follows_edits_of_the_resources_and_of_a_stack(world, answer):
    resources, stack = world.out / "resources.yaml", world.stacks / "site.py"
    originals = {file: file.read_text() for file in (resources, stack)}
    listed = yaml.safe_load(originals[resources])
    specs = {each["metadata"]["name"]: each.get("spec") for v in listed.values() for each in v}
    specs["grown"]["size"] = 1
    specs["steady"]["workerSettings"]["replicas"] = 2
    specs["scaled"]["image"] = "registry.example/web:2.0"
    specs["blog"]["cacheSize"] = 3
    try:
        resources.write_text(yaml.safe_dump(listed))
        stack.write_text(originals[stack].replace('"in-the-stack"', '"edited-in-the-stack"'))
        done = world.pulumi("preview --json")
    finally:
        for file, text in originals.items():
            file.write_text(text)
    assert done.returncode == 0, done.stdout + done.stderr
    before, after = changes_of(answer), changes_of(done.stdout)
    assert {child for _, child in before.keys() - after.keys()} == {
        "Memcached/grown",
        "Deployment/grown",
    }
    assert {child for _, child in after.keys() - before.keys()} == {
        "Module/steady",
        "Deployment/steady",
        "Module/scaled",
        "Deployment/scaled",
        "Site/blog",
        "Secret/blog-login",
        "Memcached/blog-cache",
        "Deployment/blog-cache",
    }
    paths = {short(s["urn"]): s.get("detailedDiff") for s in json.loads(done.stdout)["steps"]}
    assert list(paths["Deployment/steady"]) == ["spec.replicas"]
    assert list(paths["Deployment/scaled"]) == ["spec.template.spec.containers[0].image"]
    assert list(paths["Secret/blog-login"]) == ["data.fixed"]
    assert "edited-in-the-stack" not in done.stdout


def test_an_edit_that_is_not_valid_fails_and_deletes_nothing(world):
    resources = world.out / "resources.yaml"
    original = resources.read_text()
    try:
        resources.write_text(original.replace("size: 3", "size: 9"))
        done = world.pulumi("preview")
    finally:
        resources.write_text(original)
    assert done.returncode != 0
    assert "grown: spec.size is 9" in done.stdout
    assert "delete" not in done.stdout
    assert "Warning" not in done.stdout


@pytest.mark.parametrize("words", ["up", "destroy", "refresh"])
def test_pulumi_may_change_nothing(world, words):
    done = world.pulumi(f"{words} --yes --skip-preview")
    assert done.returncode != 0
    assert "read-only snapshot" in done.stdout + done.stderr


def test_no_change_exits_0_and_up_is_refused_all_the_same(world, tmp_path):
    flags = ["--repo", world.repo.path, "--ref", "main"]
    world("sync")
    done = world("pulumi", "preview", *flags, flags=["--", "--json", "--expect-no-changes"])
    assert set(json.loads(done.stdout)["changeSummary"]) == {"same"}
    command = world("export", *flags, "--out", tmp_path).stdout.splitlines()[1]
    done = world.shell(command.replace("pulumi preview", "pulumi up --yes"))
    assert done.returncode != 0
    assert "read-only snapshot" in done.stdout + done.stderr


def test_the_same_mandatory_violation_stops_both_previews(world, tmp_path):
    floating = module("floating", world.namespace, image="registry.example/web:latest")
    write_files(tmp_path, {"app/a.yaml": floating, "levels.json": '{"pinned-image": "mandatory"}'})
    flags = [tmp_path / "app", "--policy-config", tmp_path / "levels.json"]
    ours = json.loads(world("preview", *flags, "--output", "json", code=1).stdout)
    (message,) = [each["message"] for each in ours["violations"] if each["level"] == "mandatory"]
    theirs = world("pulumi", "preview", *flags, code=1).stdout
    assert "[mandatory]" in theirs
    assert message in theirs


def test_a_pack_runs_whatever_its_virtualenv_and_wherever_its_main(world, tmp_path):
    runtime = {"name": "python", "options": {"virtualenv": "venv"}}
    files = {"PulumiPolicy.yaml": {"runtime": runtime, "version": "1.2.3", "main": "src"}}
    files |= {"src/__main__.py": PACK, "src/words.py": "TEXT = open('text').read()"}
    write_files(tmp_path / "it's a pack", files | {"src/text": "Said by the pack"})
    write_files(tmp_path, {"bare/__main__.py": PACK.replace("house", "bare")})
    write_files(tmp_path, {"bare/words.py": "TEXT = 'Said by the other'"})
    write_files(tmp_path, {"app/a.yaml": memcached("checked", world.namespace)})
    packs = ["--policies", tmp_path / "it's a pack", "--policies", tmp_path / "bare"]
    shown = world("pulumi", "preview", tmp_path / "app", *packs).stdout
    for text in ("house@v1.2.3", "Said by the pack", "Said by the other"):
        assert text in shown


def test_an_earlier_export_is_replaced_and_one_without_live_children_refuses_too(world, tmp_path):
    out = shutil.copytree(world.out, tmp_path / "out")
    write_files(tmp_path, {"app/a.yaml": memcached("first", world.namespace), "out/notes": "mine"})
    command, _ = world.export(tmp_path / "app", out)
    assert (out / "notes").read_text() == "mine"
    assert set(steps_of(world.shell(command.replace(")", " --json)")).stdout).values()) == {
        "create"
    }
    done = world.shell(command.replace("pulumi preview", "pulumi destroy --yes"))
    assert done.returncode != 0
    assert "read-only snapshot" in done.stderr


def test_a_folder_with_other_files_is_left_alone(world, tmp_path):
    write_files(tmp_path, {"Pulumi.yaml": "name: mine"})
    refused = world("export", world.repo.path, "--out", tmp_path, code=1)
    assert "neither empty nor an earlier export" in refused.error
    assert [file.read_text() for file in tmp_path.iterdir()] == ["name: mine"]


def test_a_rejected_secret_fails_the_preview_and_is_not_quoted(world, tmp_path):
    rejected = secret("tls", world.namespace, other=PLANTED["new token"])
    write_files(tmp_path, {"a.yaml": rejected | {"type": "kubernetes.io/tls"}})
    refused = world("pulumi", "preview", tmp_path, code=1)
    assert "tls.crt" in refused.errors[0]
    assert not any(form in refused.stdout + refused.stderr for form in forms(PLANTED["new token"]))


def test_a_change_that_does_not_render_is_not_shown_as_deletes(world, tmp_path):
    write_files(tmp_path, {"app/a.yaml": "kind: [unclosed"})
    refused = world("export", tmp_path / "app", "--out", tmp_path / "out", code=1)
    assert "a.yaml" in refused.errors[0]
    assert not (tmp_path / "out").exists()
