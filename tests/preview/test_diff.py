"""`driftmend diff` shows a change at every level with no cluster, and says what it cannot know."""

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
    return {each["object"]: each["message"] for each in report(found)["unknown"] if each["object"]}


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
        return {"root/a.yaml": [ignoring, once, web, m.autoscaler(web), m.memcached("c", **cache)]}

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
        ({"root/apps.yaml": m.gitsync("apps", REPO, path="aps")}, "the path aps does not exist"),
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
    more = diff(None, files(v1, v2))
    assert (steps(more), "no delete is shown" in as_text(more)) == (set(), True)
