"""A preview of changes to GitSyncs themselves: promotions, renames, signatures and dependencies."""

import pytest

from driftmend.cli.output.preview.text import as_text
from tests.e2e.preview.session import synced
from tests.support import manifests as m
from tests.support.access import SYSTEM
from tests.support.charts import chart_files, within
from tests.support.controlling import ALWAYS_CLOSED, annotate, edit, store_secret, uid, value
from tests.support.git_servers import sign_with_ssh, ssh_key
from tests.support.previews import report, steps
from tests.support.repo import Repo, write_files
from tests.support.waiting import eventually


@pytest.fixture
def nested(repo, namespace):
    def manifest(name="apps", url=repo.url, **spec):
        return m.gitsync(name, url, **{"path": name, "defaultNamespace": namespace} | spec)

    return manifest


def releases(repo):
    """The tag v2 drops the Deployment of v1."""
    repo.commit({"apps/a.yaml": [m.deployment("web"), m.configmap("a")]})
    repo.git("tag", "v1")
    repo.commit({"apps/a.yaml": m.configmap("a", key="new")})
    repo.git("tag", "v2")


PROMOTED = {"update GitSync apps", "update ConfigMap a", "delete Deployment web"}


@pytest.mark.parametrize("is_here", [True, False], ids=["this repository", "another"])
def test_a_promotion_shows_the_changes_of_its_children(
    session, sync, repo, nested, tmp_path, is_here
):
    source = repo if is_here else Repo(tmp_path / "other")
    releases(source)
    synced(session, sync, {"top/apps.yaml": nested(url=source.url, ref="v1")}, path="top")

    write_files(repo.path, {"top/apps.yaml": nested(url=source.url, ref="v2")})
    assert steps(session.preview(repo.path / "top")) == PROMOTED
    write_files(repo.path, {"top/apps.yaml": nested(url=source.url, ref="v22")})
    assert "no branch or tag 'v22'" in report(session.preview(repo.path / "top"))["errors"][0]


def test_a_gitsync_that_followed_the_branch_may_be_pinned_or_given_another_path(
    session, sync, repo, nested
):
    releases(repo)
    synced(session, sync, {"top/apps.yaml": nested(), "next/b.yaml": m.configmap("b")}, path="top")
    write_files(repo.path, {"top/apps.yaml": nested(ref="v1")})
    assert "create Deployment web" in steps(session.preview(repo.path / "top"))
    write_files(repo.path, {"top/apps.yaml": nested(path="next")})
    moved = {"update GitSync apps", "create ConfigMap b", "delete ConfigMap a"}
    assert steps(session.preview(repo.path / "top")) == moved


def test_a_gitsync_that_edits_itself_is_shown_with_its_new_settings(
    session, sync, repo, nested, here
):
    files = {"a.yaml": m.configmap("a"), "b.yaml": m.configmap("b")}
    synced(session, sync, files | {"self.yaml": nested(sync.name, path=".")})
    write_files(repo.path, {"self.yaml": nested(sync.name, path=".", exclude=["b.yaml"])})
    assert steps(session.preview(repo.path)) == {
        f"update GitSync {sync.name}",
        "delete ConfigMap b",
    }
    repo.commit({})
    eventually(lambda: session.sync() and not here.find("ConfigMap", "b"))


@pytest.mark.parametrize("policy", ["Orphan", "Delete"])
def test_a_renamed_gitsync_hands_its_children_over(session, sync, repo, nested, here, policy):
    def named(name):
        return {"top/apps.yaml": nested(name, path="apps", deletionPolicy=policy)}

    synced(session, sync, named("old") | {"apps/a.yaml": m.memcached("carts")}, path="top")
    before = uid(here, "Deployment", "carts")
    write_files(repo.path, named("new"))

    preview = session.preview(repo.path / "top")
    assert steps(preview) == {
        "create GitSync new",
        "delete GitSync old (DependencyNotReady)",
        "update Memcached carts",
    }
    assert f"moves here from GitSync {SYSTEM}/old" in as_text(preview)
    assert not preview.would_fail

    repo.commit({})
    eventually(lambda: session.sync() and not sync.system.find("GitSync", "old"))
    assert uid(here, "Deployment", "carts") == before


def test_an_object_moves_to_a_gitsync_of_another_repository_or_to_a_chart(
    session, sync, repo, nested, here, tmp_path
):
    other = Repo(tmp_path / "other")
    other.commit({"apps/b.yaml": m.configmap("b")})
    sync.system.create(nested(url=other.url))
    moving = {"top/far.yaml": m.configmap("far"), "top/settings.yaml": m.configmap("settings")}
    synced(session, sync, moving, path="top")
    other.commit({"apps/far.yaml": m.configmap("far")})
    spec = {"path": "app", "targetNamespace": here.namespace}
    chart = m.manifest("driftmend.dev/v1alpha1", "Chart", "app", SYSTEM, spec=spec)
    write_files(
        repo.path, dict.fromkeys(moving) | within("app", chart_files()) | {"top/c.yaml": chart}
    )

    preview = session.preview(repo.path / "top")
    assert steps(preview) == {"create Chart app", "update ConfigMap settings"}
    assert f"far  moves to GitSync {SYSTEM}/apps" in as_text(preview)
    assert "will be deleted" not in as_text(preview)


def test_a_commit_that_the_daemon_would_refuse_for_its_signature_fails(session, sync, repo):
    private, public = ssh_key()
    synced(session, sync, {"a.yaml": m.configmap("a")})
    sync.configure(verify={"secretRef": store_secret(sync.system, sync.name, {"key": public})})

    repo.commit({"a.yaml": m.configmap("a", key="new")})
    unsigned = session.preview(repo.path, ref="HEAD")
    assert steps(unsigned) == {"update ConfigMap a (SignatureInvalid)"}
    assert len(unsigned.errors) == 1
    assert "no signature was checked" in session.preview(repo.path).warnings[0]

    sign_with_ssh(repo, private)
    signed = session.preview(repo.path, ref="HEAD")
    assert (steps(signed), signed.would_fail) == ({"update ConfigMap a"}, False)

    repo.git("remote", "add", "origin", repo.url)
    repo.git("switch", "--quiet", "--detach", "HEAD~1")
    repo.git("merge", "--quiet", "--no-ff", "--no-edit", "main")
    trial = session.preview(repo.path, ref="HEAD")
    assert (trial.would_fail, "only this clone has" in trial.warnings[0]) == (False, True)


def test_a_change_waits_for_a_dependency_as_the_change_leaves_that(session, sync, repo, nested):
    def syncs(*names, **infra):
        after = [{"name": name} for name in names]
        return {"top/syncs.yaml": [nested(dependsOn=after), nested("infra", **infra)]}

    files = {"apps/a.yaml": m.configmap("a"), "infra/i.yaml": m.configmap("i")}
    synced(session, sync, syncs("infra") | files, path="top")

    def wait(change, path="top"):
        write_files(
            repo.path,
            syncs("infra") | {name: m.configmap(name[0], key="new") for name in files} | change,
        )
        found = report(session.preview(repo.path / path))
        return next(step["heldMessage"] for step in found["steps"] if step["name"] == "a")

    for path in ("top", "apps"):
        assert wait({}, path) is None
        assert wait({"infra/i.yaml": "kind: ["}, path).endswith("infra, which would fail")
    assert wait(syncs("infra", windows=ALWAYS_CLOSED)).endswith("infra, which is held itself")
    assert wait(syncs("infar")).endswith("infar, which does not exist")
    assert wait({"top/syncs.yaml": nested(dependsOn=[{"name": "infra"}])}).endswith("is deleted")
    assert "apps depends on GitSync" in as_text(session.preview(repo.path / "top"))
    assert "apps -> infra -> apps" in wait(syncs("infra", dependsOn=[{"name": "apps"}]))
    new = {"top/new.yaml": nested("new"), "new/n.yaml": m.configmap("n")}
    assert wait(syncs("new") | new) is None


@pytest.mark.parametrize("reason", ["WindowClosed", "RolledBack"])
def test_drift_is_corrected_while_a_commit_waits(session, sync, repo, here, reason):
    synced(session, sync, {"a.yaml": m.configmap("a"), "b.yaml": m.configmap("settings")})
    if reason == "WindowClosed":
        sync.configure(windows=ALWAYS_CLOSED)
    else:
        annotate(sync.system, "GitSync", sync.name, hold=repo.head)
    edit(here)
    write_files(repo.path, {"a.yaml": m.configmap("a", key="new")})
    assert steps(session.preview(repo.path)) == {
        f"update ConfigMap a ({reason})",
        "update ConfigMap settings",
    }
    repo.commit({})
    session.sync()
    assert (value(here, "a"), value(here)) == ("value", "value")


def test_the_delete_hooks_of_a_pruned_gitsync_are_shown(session, sync, repo, nested):
    drain = m.job("drain")
    drain["metadata"]["annotations"] = {"argocd.argoproj.io/hook": "PreDelete"}
    files = {"top/apps.yaml": nested(deletionPolicy="Delete"), "top/t.yaml": m.configmap("t")}
    synced(session, sync, files | {"apps/a.yaml": [drain, m.configmap("a")]}, path="top")
    write_files(repo.path, {"top/apps.yaml": None, "apps/a.yaml": None})
    assert "create Job drain" in steps(session.preview(repo.path / "top"))
