"""`driftmend diff` shows a change at every level with no cluster, and says what it cannot know."""

from collections import defaultdict

import pytest

from driftmend.cli.output.preview.text import as_text
from driftmend.source.errors import SourceError
from tests.support import manifests as m
from tests.support.other_tools import FLUX, REPO, kustomization
from tests.support.previews import every_output, report, steps
from tests.support.repo import Repo, write_files
from tests.support.sops import ONLY_DATA, AgeKey

APPS = m.gitsync("apps", REPO, path="apps", defaultNamespace="shop")


def changes(found, kind, name):
    (step,) = (s for s in report(found)["steps"] if (s["kind"], s["name"]) == (kind, name))
    return {each["path"]: (each["old"], each["new"]) for each in step["changes"]}


def unknown(found):
    said = defaultdict(str)
    for each in report(found)["unknown"]:
        said[each["object"]] += each["message"]
    return said


def test_a_change_is_followed_through_a_gitsync_and_a_stack(diff):
    before = {"root/apps.yaml": APPS, "apps/a.yaml": m.memcached("carts", size=1)}
    before |= {"apps/b.yaml": m.memcached("old"), "apps/c.yaml": m.module("idle")}
    found = diff(before, {"apps/a.yaml": m.memcached("carts", size=3), "apps/b.yaml": None})
    assert steps(found) == {
        "update Memcached carts",
        "update Deployment carts",
        *(f"delete {kind} old" for kind in ("Memcached", "Deployment", "Service")),
    }
    assert changes(found, "Deployment", "carts") == {"spec.replicas": (1, 3)}
    assert (report(found)["comparison"], found.would_fail) == ("offline", False)
    assert "idle" not in {branch.plan.owner.key.name for branch in found.branches()}
    assert "without a cluster" in as_text(found)


@pytest.mark.parametrize("path", [".", "apps"])
def test_the_folder_of_a_gitsync_is_shown_once_as_that_reads_it(diff, path):
    before = {"apps/self.yaml": APPS, "apps/a.yaml": m.configmap("a")}
    found = diff(before, {"apps/a.yaml": m.configmap("a", key="new")}, path)
    (step,) = report(found)["steps"]
    assert (step["namespace"], step["owner"]) == ("shop", "GitSync/driftmend-system/apps")


def test_a_promotion_shows_what_the_new_ref_or_path_holds(diff, repo):
    repo.commit({"apps/a.yaml": [m.deployment("web"), m.configmap("a")], "next/a.yaml": m.job("j")})
    repo.git("tag", "v1")
    repo.commit({"apps/a.yaml": m.configmap("a", key="new")})
    repo.git("tag", "v2")

    def at(**spec):
        return {"root/apps.yaml": APPS | {"spec": APPS["spec"] | {"ref": "v1"} | spec}}

    promoted = steps(diff(at(), at(ref="v2")))
    assert promoted == {"update GitSync apps", "update ConfigMap a", "delete Deployment web"}
    assert "create Job j" in steps(diff(None, at(path="next")))
    assert not diff(None, at() | {"apps/a.yaml": None}).has_changes

    unfetched = diff(None, at(ref="v3"))
    assert steps(unfetched) == {"update GitSync apps"}
    assert "v3 of" in unknown(unfetched)["GitSync/driftmend-system/apps"]


def test_another_repository_is_fetched_only_for_a_promotion_and_a_new_one_as_nobody(diff, tmp_path):
    other, private = Repo(tmp_path / "other"), Repo(tmp_path / "private")
    private.commit({"a.yaml": m.configmap("private")})
    for tag in ("v1", "v2"):
        other.commit({"a.yaml": m.configmap("a", key=tag)})
        other.git("tag", tag)

    def at(url, ref):
        return {"root/far.yaml": m.gitsync("far", url, ref=ref)}

    untouched = diff(at(other.url, "v1"), {"root/b.yaml": m.configmap("b")}, offline=False)
    assert "not followed" in as_text(untouched)
    found = diff({}, at(other.url, "v2"), offline=False)
    assert changes(found, "ConfigMap", "a") == {"data.key": ("v1", "v2")}
    misspelt = diff(None, at(other.url, "v22"), offline=False)
    assert "no branch or tag 'v22'" in report(misspelt)["errors"][0]
    assert steps(diff(None, at(private.url, "main"), offline=False)) == {"update GitSync far"}


@pytest.mark.parametrize("policy", ["Orphan", "Delete"])
def test_a_renamed_gitsync_hands_its_children_over(diff, policy):
    def named(name):
        return {"root/apps.yaml": m.gitsync(name, REPO, path="apps", deletionPolicy=policy)}

    found = diff(named("old") | {"apps/a.yaml": m.memcached("carts")}, named("new"))
    assert steps(found) == {
        "create GitSync new",
        "delete GitSync old (DependencyNotReady)",
        "update Memcached carts",
    }
    assert "moves here from GitSync driftmend-system/old" in as_text(found)
    assert not found.would_fail


def test_a_change_to_one_branch_does_not_reach_what_follows_another(diff, repo):
    syncs = [
        m.gitsync(b, REPO, path="apps", ref=b, defaultNamespace=b) for b in ("main", "staging")
    ]
    repo.commit({"root/syncs.yaml": syncs, "apps/a.yaml": m.configmap("a")})
    repo.git("branch", "staging")
    repo.git("branch", "earlier-topic")
    repo.git("switch", "--quiet", "--create", "topic")
    edit = {"apps/a.yaml": m.configmap("a", key="new")}
    for base, reached in {"staging": "staging", "main": "main", "earlier-topic": "main"}.items():
        (step,) = report(diff(None, edit, base=base))["steps"]
        assert step["namespace"] == reached


def test_a_variable_reaches_the_folders_of_a_flux_repository(diff):
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    before = {
        "root/apps.yaml": kustomization("apps", postBuild=variables),
        "root/vars.yaml": m.configmap("vars", FLUX, HOST="a"),
        "apps/a.yaml": m.configmap("site", "shop", host="${HOST}"),
    }
    found = diff(
        before, {"root/vars.yaml": m.configmap("vars", FLUX, HOST="b")}, translate=["flux"]
    )
    assert changes(found, "ConfigMap", "site") == {"data.host": ("a", "b")}


def test_what_the_daemon_leaves_alone_is_no_change(diff):
    def files(number, cpu, **cache):
        ignoring = m.annotated(m.configmap("ignoring", a=str(number)), ignore="data.a")
        once = m.configmap("once", a=str(number))
        once["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}
        web = m.deployment(
            "web", replicas=number, container={"resources": {"limits": {"cpu": cpu}}}
        )
        spelt = m.secret("s") | ({"type": "Opaque", "data": {}} if number > 1 else {})
        return {
            "root/s.yaml": spelt,
            "root/a.yaml": [ignoring, once, web, m.autoscaler(web), m.memcached("c", **cache)],
        }

    assert steps(diff(files(1, "2", size=3), files(2, "2000m", containerPort=11211))) == set()


def test_it_names_the_steps_that_a_server_may_judge_otherwise(diff):
    moved = {"matchLabels": {"app": "web", "tier": "a"}}
    before = [m.deployment("web"), m.deployment("api"), m.annotated(m.job("j"), replace="true")]
    after = [m.deployment("web", selector=moved), m.deployment("api", revisionHistoryLimit=10)]
    after += [m.annotated(m.job("j", "registry.example/j:2"), replace="true")]
    found = diff({"root/a.yaml": before}, {"root/a.yaml": after})
    assert steps(found) == {"update Deployment web", "update Deployment api", "replace Job j"}
    assert "spec.selector is immutable" in unknown(found)["Deployment/default/web"]
    assert "default" in unknown(found)["Deployment/default/api"]


def test_the_gate_holds_and_keeps_as_in_the_daemon(diff):
    many = [m.configmap(f"c{number}") for number in range(6)]
    before = {"root/a.yaml": [*many, m.namespace_named("shop")], "root/b.yaml": m.configmap("b")}
    found = diff(before, {"root/a.yaml": None})
    assert steps(found) == {f"delete ConfigMap c{number} (PruneHeld)" for number in range(6)}
    assert found.would_fail
    assert "Namespace shop  no longer intended, but kept" in as_text(found)


def widgets(**spec):
    crd = m.crd("example.com", "Widget")
    fields = {"size": {"type": "integer"}, "any": {"type": "object", "additionalProperties": True}}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    crd["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": schema}
    return [crd, m.manifest("example.com/v1", "Widget", "w", "shop", spec=spec)]


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        ({"apps/a.yaml": "kind: [\n"}, "apps/a.yaml:"),
        ({"apps/a.yaml": m.memcached("carts", size=5)}, "spec.size is 5"),
        ({"apps/b.yaml": widgets(sise=1, any={"a": 1})}, "did you mean size?"),
        (
            {
                "root/b.yaml": m.gitsync("b", REPO, path="b"),
                "b/a.yaml": m.memcached("carts", "shop"),
            },
            "it belongs to GitSync",
        ),
        ({"root/b.yaml": m.gitsync("b", REPO, path="aps")}, "the path aps does not exist"),
        (
            {"root/apps.yaml": APPS | {"spec": APPS["spec"] | {"dependsOn": [{"name": "apps"}]}}},
            "cycle",
        ),
    ],
)
def test_what_would_fail_is_an_error_and_deletes_nothing(diff, edit, error):
    found = diff({"root/apps.yaml": APPS, "apps/a.yaml": m.memcached("carts")}, edit)
    (said,) = report(found)["errors"]
    assert error in said
    assert not [step for step in steps(found) if step.startswith("delete")]


def test_a_fault_of_the_base_fails_neither_its_fix_nor_a_change_elsewhere(diff):
    before = {"root/apps.yaml": APPS, "apps/a.yaml": "kind: [\n", "apps/b.yaml": m.configmap("b")}
    elsewhere = diff(before, {"root/c.yaml": m.configmap("c")}, ".")
    assert (steps(elsewhere), elsewhere.would_fail) == ({"create ConfigMap c"}, False)
    assert elsewhere.warnings[0].startswith("as in the base, ")
    fix = diff({}, {"apps/a.yaml": m.configmap("a")})
    assert (steps(fix), fix.would_fail) == ({"create ConfigMap a"}, False)
    assert "the base is broken" in unknown(fix)["GitSync/driftmend-system/apps"]


def test_secrets_are_named_and_never_shown(diff):
    key = AgeKey.new()

    def files(edition):
        sealed = key.encrypt(m.secret("sealed", "shop", token=f"planted-{edition}"), ONLY_DATA)
        return {"root/a.yaml": m.secret("plain", key=f"planted-{edition}"), "root/b.yaml": sealed}

    found = diff(files(1), files(2))
    assert changes(found, "Secret", "plain") == {"data.key": ("[secret]", "[secret]")}
    assert changes(found, "Secret", "sealed") == {"data.token": ("[secret]", "[secret]")}
    assert "planted" not in every_output(found)


def test_the_head_is_what_a_commit_would_hold(diff, repo):
    before = {"root/a.yaml": m.configmap("a"), ".gitignore": "*.local.yaml\nscratch/\n"}
    local = {"root/x.local.yaml": "kind: [", "root/scratch/y.yaml": m.configmap("y")}
    local |= {"root/new/z.local.yaml": "kind: [", "root/new/b.yaml": m.configmap("b")}
    assert steps(diff(before, local)) == {"create ConfigMap b"}
    repo.git("add", "--all")
    write_files(repo.path, {"root/new/b.yaml": m.configmap("staged-and-edited")})
    assert steps(diff(None, {})) == {"create ConfigMap staged-and-edited"}
    assert not diff(None, {}, head="HEAD").has_changes


def test_a_base_that_has_moved_on_gets_a_warning(diff, repo):
    repo.commit({"root/a.yaml": m.configmap("a")})
    repo.git("branch", "topic")
    found = diff({"root/b.yaml": m.configmap("b")}, {}, head="topic")
    assert steps(found) == {"delete ConfigMap b"}
    assert "main has commits that topic lacks" in found.warnings[0]


def test_a_wrong_ref_or_path_is_named(diff, tmp_path):
    with pytest.raises(SourceError, match="no branch, tag or commit 'mian'"):
        diff({"root/a.yaml": m.configmap("a")}, {}, base="mian")
    with pytest.raises(SourceError, match="neither the base nor the head has the path rot"):
        diff(None, {}, "rot")
    with pytest.raises(SourceError, match="not in a Git checkout"):
        diff(None, {}, tmp_path)


def test_a_workload_that_starts_on_a_new_empty_claim_gets_a_warning(diff):
    def files(name, **claim):
        volume = {"name": "data", "persistentVolumeClaim": {"claimName": name}}
        database = m.deployment(name, volumeClaimTemplates=[{"metadata": {"name": "data"}}])
        objects = [
            m.deployment("web", pod={"volumes": [volume]}),
            database | {"kind": "StatefulSet"},
        ]
        return {
            "root/a.yaml": [
                m.manifest("v1", "PersistentVolumeClaim", name, None, spec=claim),
                *objects,
            ]
        }

    assert sorted(diff(files("old"), files("new")).warnings) == [
        "Deployment default/web will start on the new, empty PersistentVolumeClaim default/new, "
        "and not on PersistentVolumeClaim default/old, whose data is not copied",
        "StatefulSet default/new will start on the new, empty PersistentVolumeClaim "
        "default/data-new-0",
    ]
    restored = diff(None, files("new", dataSource={"kind": "VolumeSnapshot", "name": "old"}))
    assert not [each for each in restored.warnings if each.startswith("Deployment")]
    assert diff(None, files("old", resources={"requests": {"storage": "2Gi"}})).warnings == ()


def test_a_refusal_that_the_base_has_too_is_a_warning(diff):
    far = kustomization("far", kubeConfig={"secretRef": {"name": "a"}})
    found = diff({"root/a.yaml": far}, {"root/a.yaml": [m.secret("new"), far]}, translate=["flux"])
    assert (steps(found), found.would_fail) == ({"create Secret new"}, False)
    assert found.warnings[0].startswith("as in the base, root/a.yaml:")


def test_a_remote_base_that_is_left_out_hides_no_delete_and_fakes_none(diff):
    def files(*resources):
        return {"root/kustomization.yaml": {"resources": ["a.yaml", *resources]}}

    v1, v2 = (f"https://git.example/other/base?ref={ref}" for ref in ("v1", "v2"))
    before = files("b.yaml", v1) | {f"root/{name}.yaml": m.configmap(name) for name in "ab"}
    assert steps(diff(before, files(v1))) == {"delete ConfigMap b"}
    assert "without what was left unexpanded" in unknown(diff(None, files("b.yaml", v2)))[None]
    more = diff(None, files(v1, v2))
    assert (steps(more), "no delete is shown" in as_text(more)) == (set(), True)


def test_a_change_to_what_is_broken_already_fails(diff):
    before = {"root/apps.yaml": APPS, "apps/a.yaml": m.configmap("a")}
    before |= {"apps/kustomization.yaml": {"resources": ["a.yaml", "gone.yaml"]}}
    assert not diff(before, {}).would_fail
    assert diff(None, {"apps/a.yaml": m.configmap("a", key="new")}).would_fail


@pytest.mark.parametrize("spec", [["x"], "x", {"repo": 5}, {"repo": REPO, "dependsOn": ["x"]}])
def test_an_invalid_owner_that_stays_as_it_is_holds_up_no_other(diff, spec):
    owners = [
        m.manifest(APPS["apiVersion"], k, "bad", None, spec=spec) for k in ("GitSync", "Chart")
    ]
    found = diff({"root/bad.yaml": owners}, {"root/apps.yaml": APPS, "apps/a.yaml": m.secret("a")})
    assert (steps(found), found.would_fail) == ({"create GitSync apps", "create Secret a"}, False)
    assert found.warnings[0].startswith("as in the base, root/bad.yaml")


@pytest.mark.parametrize(("path", "home"), [("apps", "apps"), (".", "apps"), (".", "root")])
def test_what_a_gitsync_stops_reading_is_deleted_though_it_lies_in_the_given_path(diff, path, home):
    def manifest(**spec):
        return {f"{home}/sync.yaml": APPS | {"spec": APPS["spec"] | spec}}

    before = manifest() | {"apps/a.yaml": m.configmap("a"), "apps/b.yaml": m.configmap("b")}
    after = manifest(exclude=["b.yaml", "drafts"]) | {"apps/drafts/c.yaml": "kind: ["}
    assert steps(diff(before, after, path)) == {"update GitSync apps", "delete ConfigMap b"}
    moved = diff(None, manifest(path="next") | {"next/n.yaml": m.configmap("n")}, path)
    assert {"delete ConfigMap a", "create ConfigMap n"} < steps(moved)


def test_to_commit_or_drop_the_manifest_of_the_top_gitsync_moves_nothing(diff):
    added = diff({"apps/a.yaml": m.configmap("a")}, {"apps/self.yaml": APPS}, "apps")
    assert steps(added) == {"create GitSync apps"}
    assert not diff({}, {"apps/self.yaml": None}, "apps").has_changes


def test_an_object_of_the_given_path_that_a_gitsync_has_is_a_conflict(diff):
    before = {"root/apps.yaml": APPS, "apps/a.yaml": m.configmap("a")}
    found = diff(before, {"root/b.yaml": m.configmap("a", "shop")})
    assert "it belongs to GitSync driftmend-system/apps" in report(found)["errors"][0]


def test_the_branch_is_found_from_a_commit_or_from_the_remotes_head(diff, repo):
    syncs = [m.gitsync("a", REPO, path="a", ref="develop"), m.gitsync("b", REPO, path="b")]
    commit = repo.commit({"root/syncs.yaml": syncs[:1], "a/a.yaml": m.configmap("a")})
    repo.git("branch", "--move", "develop")
    repo.git("switch", "--quiet", "--detach")
    edited = diff(None, {"a/a.yaml": m.configmap("a", key="new")}, base=commit)
    assert steps(edited) == {"update ConfigMap a"}

    repo.commit({"root/syncs.yaml": syncs, "b/b.yaml": m.configmap("b")})
    repo.git("update-ref", "refs/remotes/origin/develop", "HEAD")
    edit = {"b/b.yaml": m.configmap("b", key="new")}
    unreached = diff(None, edit, base="origin/develop")
    assert "but that follows HEAD" in unknown(unreached)["GitSync/driftmend-system/b"]
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    assert steps(diff(None, edit, base="origin/develop")) == {"update ConfigMap b"}


def test_line_ends_and_a_sparse_checkout_are_no_change(diff, repo):
    generator = {"configMapGenerator": [{"name": "g", "files": ["f.txt"]}], "resources": ["a.yaml"]}
    files = {"root/k/kustomization.yaml": generator, "root/k/f.txt": "a\nb\n"}
    files |= {"root/k/a.yaml": m.configmap("a"), "root/far/b.yaml": m.configmap("b")}
    repo.commit(files | {".gitattributes": "*.txt text eol=crlf\n"})
    (repo.path / "root/k/f.txt").unlink()
    repo.git("reset", "--quiet", "--hard")
    repo.git("sparse-checkout", "set", "root/k")
    assert b"\r" in (repo.path / "root/k/f.txt").read_bytes()
    assert steps(diff(None, {"root/k/a.yaml": m.configmap("a", key="b")})) == {"update ConfigMap a"}


def test_a_folder_that_is_emptied_or_becomes_a_file_is_read_as_git_would_commit_it(diff, repo):
    before = {"root/apps.yaml": APPS, "apps/deep/a.yaml": m.configmap("a")}
    repo.commit(before | {"root/b.yaml/c.yaml": m.configmap("c")})
    repo.git("rm", "--quiet", "-r", "root/b.yaml")
    found = diff(None, {"root/b.yaml": m.configmap("b"), "apps/deep/a.yaml": None})
    assert steps(found) == {
        "create ConfigMap b",
        "delete ConfigMap c",
        "delete ConfigMap a (PruneHeld)",
    }
    assert "the path apps does not exist" in found.warnings[0]
    assert found.would_fail
    allowing = APPS | {"spec": APPS["spec"] | {"prune": {"allowEmpty": True}}}
    assert "delete ConfigMap a" in steps(diff(None, {"root/apps.yaml": allowing}))


def test_a_name_that_is_composed_or_has_the_default_namespace_is_found_in_another_folder(diff):
    variables = [{"kind": "ConfigMap", "name": "prod-vars"}]
    syncs = [m.gitsync("a", REPO, path="a", substituteFrom=variables)]
    syncs += [m.gitsync(name, REPO, path=name) for name in "bc"]
    prefixing = {"namePrefix": "prod-", "namespace": "driftmend-system", "resources": ["v.yaml"]}
    before = {"root/a.yaml": syncs, "b/kustomization.yaml": prefixing}
    before |= {
        "b/v.yaml": m.configmap("vars", H="x"),
        "c/c.yaml": m.autoscaler(m.deployment("web")),
    }
    before |= {"a/a.yaml": [m.configmap("a", host="x"), m.deployment("web", replicas=1)]}
    after = [m.configmap("a", host="${H}"), m.deployment("web", replicas=2)]
    assert not diff(before, {"a/a.yaml": after}).has_changes


def test_a_warning_shows_no_secret_variable(diff):
    spec = APPS["spec"] | {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    before = {
        "root/a.yaml": [APPS | {"spec": spec}, m.secret("vars", "driftmend-system", P="planted")]
    }
    database = m.deployment("db", volumeClaimTemplates=[{"metadata": {"name": "${P}"}}])
    mirror = m.gitsync("mirror", "https://${P}.example/acme/fleet.git", path="m")
    after = {"apps/b.yaml": [database | {"kind": "StatefulSet"}, mirror], "m/m.yaml": m.secret("m")}
    found = diff(before | {"apps/a.yaml": m.configmap("a")}, after)
    assert len(found.warnings) == 2
    assert "planted" not in every_output(found)


def test_to_delete_a_dependency_gets_a_warning(diff):
    apps = APPS | {"spec": APPS["spec"] | {"dependsOn": [{"name": "infra"}]}}
    before = {"root/a.yaml": [apps, m.gitsync("infra", REPO, path="infra")]}
    before |= {"apps/a.yaml": m.configmap("a"), "infra/i.yaml": m.configmap("i")}
    (warning,) = diff(before, {"root/a.yaml": apps}).warnings
    assert "apps depends on GitSync driftmend-system/infra" in warning


def test_a_clone_that_lacks_the_base_says_how_to_get_it(diff, repo, tmp_path):
    for key in "ab":
        repo.commit({"root/a.yaml": m.configmap("a", key=key)})
    repo.git("config", "uploadpack.allowFilter", "true")
    for flag, advice in {"--depth=1": "--unshallow", "--filter=blob:none": "--no-filter"}.items():
        repo.git("clone", "--quiet", flag, repo.url, str(clone := tmp_path / advice[2:]))
        with pytest.raises(SourceError, match=advice):
            diff(None, {}, clone, base="HEAD~1")
    with pytest.raises(SourceError, match="no branch, tag or commit"):
        diff(None, {}, base="HEAD~1...HEAD")


@pytest.mark.parametrize(
    ("attributes", "autocrlf"), [("* eol=crlf", "false"), ("* text=auto", "false"), ("", "true")]
)
def test_an_edit_with_crlf_shows_what_git_would_commit(diff, repo, attributes, autocrlf):
    generator = {"configMapGenerator": [{"name": "g", "files": ["same", "edited"]}]}
    generator["generatorOptions"] = {"disableNameSuffixHash": True}
    files = {"root/kustomization.yaml": generator, "root/same": "a\n", "root/edited": "a\n"}
    repo.git("config", "core.autocrlf", autocrlf)
    found = diff(
        files | {".gitattributes": attributes}, {"root/same": "a\r\n", "root/edited": "b\r\n"}
    )
    assert changes(found, "ConfigMap", "g") == {"data.edited": ("a\n", "b\n")}
