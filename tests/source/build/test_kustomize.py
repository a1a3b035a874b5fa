import asyncio
import subprocess

import pytest

from driftmend.programs.fetch import program
from driftmend.source import limits
from driftmend.source.folder import read_path
from tests.support.repo import write_files
from tests.support.shapes import config_map, names, problems

K = "kustomization.yaml"
BASE = {f"base/{K}": {"resources": ["a.yaml"]}, "base/a.yaml": config_map("a", x="1")}
OVERLAY = {f"overlays/prod/{K}": {"resources": ["../../base"], "namePrefix": "prod-"}}
URL = "http://127.0.0.1:0/a.yaml"
PLUGIN = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\n"


@pytest.mark.parametrize("path", ["overlays/prod", f"overlays/prod/{K}", "overlays", ""])
def test_a_base_arrives_only_through_its_overlay(read, path):
    contents = read(BASE | OVERLAY | {"base/unlisted.yaml": "["}, path)
    assert names(contents) == ["prod-a"]
    assert str(contents.documents[0].origin) == f"overlays/prod/{K}"


def test_plain_files_and_kustomizations_mix(read):
    unused = {f"extra/{K}": {"kind": "Component"}}
    contents = read(BASE | unused | {"plain.yaml": config_map("plain")})
    assert names(contents) == ["plain", "a"]
    assert "no kustomization here uses this Component" in contents.warnings[0]


def test_patches_generators_components_transformers_and_links_work(read, repo):
    settings = {
        "resources": ["linked"],
        "components": ["../part"],
        "patches": [{"path": "patch.yaml"}],
        "transformers": ["plugin.yaml"],
        "configMapGenerator": [{"name": "g", "files": ["f=conf/f"], "envs": ["env"]}],
        "generatorOptions": {"disableNameSuffixHash": True},
    }
    files = {
        f"app/{K}": settings,
        "app/patch.yaml": config_map("a", x="2"),
        "app/plugin.yaml": f"{PLUGIN}path: other.yaml",
        "app/other.yaml": config_map("a", z="3"),
        "app/conf/f": "text",
        "common.env": "E=1",
        f"part/{K}": {"kind": "Component", "namespace": "shop"},
    }
    write_files(repo.path, files)
    (repo.path / "app/linked").symlink_to("../base")
    (repo.path / "app/env").symlink_to("../common.env")
    contents = read(BASE, "app")
    assert names(contents) == ["a", "g"]
    a, g = (document.manifest for document in contents.documents)
    assert (a["data"], g["data"]) == ({"x": "2", "z": "3"}, {"f": "text", "E": "1"})
    assert a["metadata"]["namespace"] == "shop"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"resources": [URL]}, ":2: remote bases and files are not supported"),
        ({"Resources": [URL]}, "remote bases"),
        ({"bases": ["git@127.0.0.1:a/b"]}, "remote bases"),
        ({"components": ["file:///nowhere"]}, "remote bases"),
        ({"patches": [{"path": URL}]}, "remote bases"),
        ({"secretGenerator": [{"name": "s", "files": [f"a={URL}"]}]}, "remote bases"),
        ({"transformers": [f"{PLUGIN}path: {URL}\n"]}, "remote bases"),
        ({"transformers": [f"{PLUGIN}path: {URL}\n<<: {{path: ''}}\n"]}, "must come first"),
        ({"resources": ["../../outside"]}, "leaves the repository"),
        ({"resources": ["/outside"]}, "leaves the repository"),
        ({"resources": ["link"]}, "leaves the repository"),
        ({"resources": ["../../outside/kustomization.yaml"]}, "leaves the repository"),
        ({"transformers": [f"{PLUGIN}path: ../base/a.yaml\n"]}, "must lie in or below"),
        ({"resources": ["gone.yaml"]}, "'gone.yaml' does not exist"),
        ({"resources": ["."]}, "cycle"),
        ({"helmCharts": [{"name": "../../../c"}]}, "leaves the repository"),
        ({"generators": ["apiVersion: example.com/v1\nkind: Exec\n"]}, "plugins are not supported"),
    ],
)
def test_nothing_but_the_repository_is_reached(read, repo, tmp_path, settings, cause):
    write_files(tmp_path, {f"outside/{K}": {"configMapGenerator": [{"name": "outside"}]}})
    (repo.path / "app").mkdir()
    (repo.path / "app/link").symlink_to("../../outside")
    (problem,) = problems(read(BASE | {f"app/{K}": settings}, "app"))
    assert problem.startswith(f"app/{K}:")
    assert cause in problem


@pytest.mark.parametrize("path", ["app", ""])
def test_files_may_lie_anywhere_in_the_repository(read, path):
    note = "yes \u2028 \U0001f600"
    settings = {
        "resources": ["../common/a.yaml"],
        "patches": [{"path": "../common/patch.yaml"}],
        "configMapGenerator": [{"name": "g", "files": ["../common/f", "other=../common/f"]}],
        "generatorOptions": {"disableNameSuffixHash": True},
        "commonAnnotations": {"note": note},
    }
    files = {
        f"app/{K}": settings,
        "common/a.yaml": config_map("a", x="1"),
        "common/patch.yaml": config_map("a", z="2"),
        "common/f": "text",
    }
    contents = read(files, path)
    assert names(contents) == ["a", "g"]
    a, g = (document.manifest for document in contents.documents)
    assert (a["data"], g["data"]) == ({"x": "1", "z": "2"}, {"f": "text", "other": "text"})
    assert a["metadata"]["annotations"] == {"note": note}
    broken = read({"common/a.yaml": "a: 1\na: 2"}, path)
    assert problems(broken) == ["common/a.yaml:2: duplicate key 'a'"]


def test_kustomizations_that_use_each_other_do_not_pass_for_empty(read):
    contents = read({f"a/{K}": {"resources": ["../b"]}, f"b/{K}": {"resources": ["../a"]}})
    assert ["cycle" in problem for problem in problems(contents)] == [True, True]


def test_bad_yaml_in_a_base_is_reported_where_it_is(read):
    contents = read(BASE | OVERLAY | {"base/a.yaml": "a: 1\na: 2"})
    assert problems(contents) == ["base/a.yaml:2: duplicate key 'a'"]


def test_what_is_built_is_checked_like_any_file(read):
    slip = {"resources": ["../base"], "namespace": "Shop"}
    (problem,) = problems(read(BASE | {f"x/{K}": slip}))
    assert problem.startswith(f"x/{K}: ConfigMap a: metadata.namespace must")
    generated = {"secretGenerator": [{"name": "s", "envs": ["env"]}]}
    files = {f"x/{K}": generated, "x/env": "A=ENC[AES256_GCM,data:abc]"}
    assert "SOPS is not supported" in problems(read(files))[0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"resurces": []}, 'unknown field "resurces"'),
        ({"secretGenerator": [{"name": "s", "literals": ["hunter2"]}]}, "literal"),
        ({"secretGenerator": [{"name": "s", "literals": ["a=hunter2", "a=b"]}]}, "repeats the key"),
        ({"patches": [{"patch": "data: {a: hunter2}"}]}, "unable to parse"),
        ({"patchesStrategicMerge": ["kind: Secret\ndata: {a: hunter2}"]}, "an inline patch"),
        ({"resources": ["nameless.yaml"]}, "missing metadata.name"),
    ],
)
def test_kustomizes_own_errors_are_shown_without_values(read, settings, cause):
    nameless = {"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "hunter2"}}
    (problem,) = problems(read({K: settings, "nameless.yaml": nameless}))
    assert problem.startswith(f"{K}: kustomize: ")
    assert cause in problem
    assert "hunter2" not in problem


def test_a_build_is_repeated_only_when_an_input_changed(read):
    (first,) = read(BASE | OVERLAY).documents
    assert read({"README": "new"}).documents[0] is first
    assert read({"base/a.yaml": config_map("a", x="2")}).documents[0].manifest["data"] == {"x": "2"}


def test_a_slow_build_is_stopped_and_tried_again_later(read, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "KUSTOMIZE_SECONDS", 0)
        assert "did not finish" in problems(read(BASE))[0]
    assert names(read({})) == ["a"]


def test_an_overlay_builds_outside_any_checkout(tmp_path):
    write_files(tmp_path, BASE | OVERLAY)
    assert names(asyncio.run(read_path(tmp_path / "overlays/prod"))) == ["prod-a"]


@pytest.mark.parametrize(
    ("name", "is_folder"),
    [
        *((name, True) for name in ("app@v2/a/b", "app@v2/a/", "a@b:c.git", "github.com/o")),
        *((name, False) for name in ("app@v2.yaml", "app@v2/a.yaml", "a@b:c.yaml", "a:b.yaml")),
        *((name, False) for name in ("github.com/o/r/a.yaml", "git::a.yaml", "oci://a.yaml")),
        *((name, True) for name in ("app@v2", "app@v2/", "app@v2/base", "./app@v2/base", "a@b:c")),
        *(
            (name, True)
            for name in ("a:b", "a.b@c/d", "git::a", "github.com/o/r", "github.com.d/o")
        ),
    ],
)
def test_a_name_is_local_if_kustomize_takes_it_for_that(read, repo, name, is_folder):
    inside = {f"{name}/{K}": {"resources": ["a.yaml"]}, f"{name}/a.yaml": config_map("a")}
    contents = read({K: {"resources": [name]}} | (inside if is_folder else {name: config_map("a")}))
    # Without a PATH it has no git, so it calls no host.
    build = [asyncio.run(program("kustomize")), "build", repo.path]
    oracle = subprocess.run(build, env={"PATH": ""}, capture_output=True, text=True)
    if oracle.returncode:
        assert "git" in oracle.stderr
        assert problems(contents)[0].endswith(f"write ./{name} for the folder")
    else:
        assert names(contents) == ["a"]
