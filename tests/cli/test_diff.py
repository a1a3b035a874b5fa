"""`driftmend diff` as users and the example workflow run it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import manifests as m
from tests.support.product import private_cache, run
from tests.support.repo import write_files
from tests.support.tools import conda_package

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
WORKFLOWS = ROOT / "examples" / "github"
STACK = """
import pulumi_kubernetes as k8s
import pulumi_random

from driftmend import Resource, Spec, stack


class AppSpec(Spec):
    host: str = "a"
    length: int = 8
    note: str = "a"


@stack("example.com/v1", "App", children=["v1/Secret", "v1/ConfigMap"], reads=["v1/ConfigMap"])
def app(app: Resource[AppSpec]) -> None:
    word = pulumi_random.RandomPassword("word", length=app.spec.length)
    url = word.result.apply(lambda value: f"{value}@{app.spec.host}")
    k8s.core.v1.Secret("login", string_data={"url": url})
    tuning = k8s.core.v1.ConfigMap.get("tuning", "tuning")
    k8s.core.v1.ConfigMap("page", data={"note": app.spec.note, "key": tuning.data["key"]})
"""


@pytest.fixture
def env(tmp_path):
    return {"XDG_CACHE_HOME": str(private_cache(tmp_path / "cache")), "KUBECONFIG": os.devnull}


def test_exit_codes(repo, env):
    def diff(*flags, code=0):
        return run("diff", *flags, code=code, env=env, cwd=repo.path)

    repo.commit({"a.yaml": m.memcached("carts")})
    assert "No changes" in diff("--base=main", "--expect-no-changes").stdout
    write_files(repo.path, {"a.yaml": m.memcached("carts", size=3)})
    assert "spec.replicas: 1 -> 3" in diff("--base=HEAD", "--expect-no-changes", code=3).stdout
    write_files(repo.path, {"a.yaml": m.memcached("carts", size=5)})
    assert diff("--base=main", code=1).error.startswith("a.yaml:")
    for wrong in ([], ["--base="]):
        assert "--base" in diff(*wrong, code=2).stderr


@pytest.mark.parametrize(
    ("spec", "key", "changed"),
    [
        ({"note": "b"}, "a", {"app", "page"}),
        ({"host": "b"}, "a", {"app", "login"}),
        ({"length": 9}, "a", {"app", "login", "driftmend"}),
        ({}, "b", {"tuning", "page"}),
    ],
)
def test_a_stack_keeps_its_generated_values_and_sees_what_it_reads(
    repo, env, tmp_path, spec, key, changed
):
    def files(spec, key):
        app = m.manifest("example.com/v1", "App", "app", None, spec=spec)
        return {"a.yaml": [app, m.configmap("tuning", key=key)]}

    write_files(tmp_path, {"stacks/app.py": STACK})
    repo.commit(files({}, "a"))
    write_files(repo.path, files(spec, key))
    done = run(
        "diff", repo.path, "--base=main", "-o", "json", "--stacks", tmp_path / "stacks", env=env
    )
    assert {step["name"].split(".")[0] for step in json.loads(done.stdout)["steps"]} == changed


def test_the_workflows_pass_actionlint():
    actionlint = conda_package("actionlint=1.7") / "bin" / "actionlint"
    files = [*WORKFLOWS.iterdir(), *(ROOT / ".github" / "workflows").iterdir()]
    done = subprocess.run([actionlint, *files], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_default_workflow_needs_no_secret_and_shows_only_the_pull_request(repo, env, tmp_path):
    text = (WORKFLOWS / "preview.yml").read_text()
    workflow = yaml.load(text, yaml.BaseLoader)
    assert (list(workflow["on"]), "secrets." in text) == (["pull_request"], False)

    repo.commit({"clusters/prod/a.yaml": m.memcached("carts")})
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit({"clusters/prod/a.yaml": m.memcached("carts", size=3)})
    repo.git("switch", "--quiet", "main")
    repo.commit({"clusters/prod/b.yaml": m.configmap("meanwhile")})
    repo.git("switch", "--quiet", "--detach")
    repo.git("merge", "--quiet", "--no-ff", "--no-edit", "topic")
    repo.git("branch", "--delete", "--force", "main", "topic")
    repo.path.rename(tmp_path / "change")

    (script,) = (s["run"] for s in workflow["jobs"]["diff"]["steps"] if s.get("id") == "diff")
    env |= workflow["env"] | {"BASE": "refs/heads/main", "GITHUB_OUTPUT": "output"}
    env |= {
        "GITHUB_STEP_SUMMARY": "summary",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    subprocess.run(["bash", "-ec", script], env=os.environ | env, cwd=tmp_path, check=True)
    summary = (tmp_path / "summary").read_text()
    assert summary.startswith("### driftmend diff\n\n**2 to update, ")
    assert (tmp_path / "output").read_text() == "code=0\n"
