"""What a preview shows is what the next sync does."""

import random
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import click
import pytest
import yaml

from driftmend.cli.output.preview.text import as_text
from driftmend.core.plan.plan import Op
from driftmend.core.plan.preview import Preview
from tests.e2e.preview.session import Session, synced
from tests.support import manifests as m
from tests.support.access import SYSTEM, Objects, Sync
from tests.support.cluster import Cluster, Object
from tests.support.controlling import sibling
from tests.support.previews import every_output, report, steps
from tests.support.repo import Repo, write_files
from tests.support.waiting import eventually

RBAC = Path(__file__).parents[3] / "examples" / "preview-rbac.yaml"


class Editor:
    """Edits a repository and a namespace at random. A name is never used twice."""

    def __init__(self, seed: int, here: Objects) -> None:
        self.objects: dict[str, Object] = {"anchor": m.configmap("anchor")}
        self._random = random.Random(seed)
        self._here = here
        self._numbers = count(1)

    def edit(self) -> None:
        self.objects.pop("rejected", None)
        edits = [self.add, self._change, self._change, self._drift, self._drift]
        edits += [self._delete, self._rename, self._reject]
        for edit in self._random.sample(edits, 3):
            edit()

    def add(self, kind: str = "") -> None:
        name = f"n{next(self._numbers)}"
        kind = kind or self._random.choice(["ConfigMap", "Memcached", "Module"])
        self.objects[name] = self._version(kind, name)

    def _version(self, kind: str, name: str) -> Object:
        pick = self._random.choice
        if kind == "Memcached":
            return m.memcached(name, size=pick([1, 2]), containerPort=pick([11211, 11212]))
        if kind == "Module":
            ports = pick([[], [{"name": "http", "containerPort": pick([80, 81])}]])
            resources = {"requests": {"cpu": pick(["2", "2000m", "100m"])}}
            return m.module(name, ports=ports, workerSettings={"resources": resources})
        return m.configmap(name, **{pick("ab"): pick("xz")})

    def _some(self) -> Iterator[tuple[str, str]]:
        if names := sorted(self.objects.keys() - {"anchor", "rejected"}):
            name = self._random.choice(names)
            yield self.objects[name]["kind"], name

    def _change(self) -> None:
        for kind, name in self._some():
            self.objects[name] = self._version(kind, name)

    def _delete(self) -> None:
        for _, name in self._some():
            del self.objects[name]

    def _rename(self) -> None:
        for kind, name in self._some():
            del self.objects[name]
            self.add(kind)

    def _reject(self) -> None:
        self.objects["rejected"] = m.service("rejected", ports=[{"port": 70000}])

    def _drift(self) -> None:
        for kind, name in self._some():
            child = "ConfigMap" if kind == "ConfigMap" else "Deployment"
            if not self._here.find(child, name):
                continue
            if self._random.random() < 0.3:
                self._here.delete(child, name)
            else:
                edit = {"data": {"a": "!"}} if child == "ConfigMap" else {"spec": {"replicas": 0}}
                self._here.patch(child, name, edit, manager="kubectl-patch")


def test_the_steps_shown_are_exactly_what_the_next_sync_changes(
    session: Session, cluster: Cluster, sync: Sync, repo: Repo, here: Objects
) -> None:
    editor = Editor(7, here)
    for kind in ("ConfigMap", "ConfigMap", "Memcached", "Memcached", "Module", "Module"):
        editor.add(kind)
    repo.commit({})
    sync.create(prune={"maxPercent": 100})
    collected: set[tuple[str, str]] = set()
    met: set[object] = set()

    def settled() -> Preview | None:
        """A ConfigMap goes only once the rollouts are done, which a single sync does not await."""
        session.sync()
        after = session.preview(repo.path)
        return None if any(row.held and row.held.is_wait for row in after.rows()) else after

    for _ in range(16):
        editor.edit()
        write_files(repo.path, {"all.yaml": list(editor.objects.values())})
        with cluster.audit() as looking:
            preview = session.preview(repo.path)
        assert looking.writes == looking.lease_writes == []

        rows = [row for row in preview.rows() if not row.held or row.held.is_wait]
        doomed = {row.step.key for row in rows if row.step.op is Op.DELETE}
        collected |= {(r.step.key.kind, r.step.key.name) for r in rows if r.owner in doomed}
        shown = {
            (row.step.op.value, f"{row.step.key.kind.lower()}s", row.step.key.name)
            for row in rows
            if row.step.op is not Op.SAME and row.owner not in doomed
        }
        repo.commit({})
        with cluster.audit() as syncing:
            after = eventually(settled)
        done = {
            ({"delete": "delete"}.get(w.verb, "create" if w.code == 201 else "update"), *what)
            for w in syncing.writes
            if w.code < 300 and not w.subresource and w.resource != "events"
            for what in [(w.resource, w.name)]
        }
        assert shown == done, as_text(preview)
        assert all(row.held for row in after.rows() if row.step.op is not Op.SAME), as_text(after)
        is_rejected = "rejected" in editor.objects
        assert preview.would_fail == after.has_changes == is_rejected, as_text(after)
        met |= {(row.step.op, row.depth) for row in rows}
        met |= {row.held.reason for row in after.rows() if row.held}
        met |= {editor for row in rows for editor in row.step.editors}

    assert {(op, depth) for op in (Op.CREATE, Op.UPDATE, Op.DELETE) for depth in (1, 2)} <= met
    assert {"kubectl-patch", "ApplyFailed", "PruneHeld"} <= met
    # These go with their owner, by the hand of Kubernetes' own collector.
    assert collected
    eventually(lambda: not any(here.find(*child) for child in collected))


def test_a_change_is_followed_down_to_the_deployment(
    session: Session, sync: Sync, repo: Repo, namespace: str
) -> None:
    files = {
        "a.yaml": m.memcached("carts"),
        "b.yaml": m.module("web"),
        "c.yaml": m.memcached("old"),
    }
    synced(session, sync, files)
    edits = {"a.yaml": m.memcached("carts", size=3), "b.yaml": m.module("web", args=["-v"])}
    write_files(repo.path, edits | {"c.yaml": None})

    preview = session.preview(repo.path)

    assert steps(preview) == {
        "update Memcached carts",
        "update Deployment carts",
        "update Module web",
        "update Deployment web",
        "delete Memcached old",
        "delete Deployment old",
        "delete Service old",
    }
    shown = {(step["kind"], step["name"]): step for step in report(preview)["steps"]}
    assert shown["Deployment", "carts"] == {
        "op": "update",
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "namespace": namespace,
        "name": "carts",
        "owner": f"Memcached/{namespace}/carts",
        "held": None,
        "heldMessage": None,
        "restartsPods": False,
        "changes": [{"path": "spec.replicas", "old": 1, "new": 3}],
    }
    assert shown["Deployment", "web"]["restartsPods"]
    assert f"Deployment {namespace}/old will be deleted" in as_text(preview)


def test_a_first_sync_may_bring_its_own_namespace_and_crd(
    session: Session, sync: Sync, repo: Repo, namespace: str, tmp_path: Path
) -> None:
    other = Repo(tmp_path / "other")
    other.commit({"a.yaml": m.configmap("theirs", namespace)})
    sync.system.create(m.gitsync("default", other.url))
    assert session.sync()
    new, group = f"{namespace}-new", f"{namespace}.example.com"
    widget = m.manifest(f"{group}/v1", "Widget", "one", new)
    objects = [m.namespace_named(new), m.crd(group, "Widget"), widget, m.memcached("carts", new)]
    write_files(repo.path, {"all.yaml": objects})

    preview = session.preview(repo.path)

    assert steps(preview) == {
        f"create Namespace {new}",
        f"create CustomResourceDefinition widgets.{group}",
        "create Widget one",
        "create Memcached carts",
        "create Deployment carts",
        "create Service carts",
    }
    assert not preview.would_fail
    assert "this is a first sync" in preview.warnings[0]

    write_files(repo.path, {"all.yaml": [widget, m.configmap("lost", new)]})
    assert len(session.preview(repo.path).errors) == 2


def test_any_way_to_name_the_change_finds_the_gitsync_and_all_of_its_path(
    session: Session, sync: Sync, repo: Repo, tmp_path: Path
) -> None:
    files = {
        "prod/a/one.yaml": m.configmap("one"),
        "prod/two.yaml": m.configmap("two"),
        "prod/skip.yaml": m.configmap("excluded"),
        "elsewhere.yaml": m.configmap("outside"),
    }
    synced(session, sync, files, path="./prod/", exclude=["skip.yaml"], ref="main")
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit({"prod/a/one.yaml": m.configmap("one", key="new")})
    clone = tmp_path / "clone"
    repo.git("clone", "--quiet", str(repo.path), str(clone))
    (clone / ".git").rename(tmp_path / "set-aside")
    copied = [session.preview(each, name=sync.name) for each in (clone, clone / "prod")]
    (tmp_path / "set-aside").rename(clone / ".git")

    for preview in (
        *copied,
        *(session.preview(repo.path / part) for part in ("", "prod", "prod/a", "prod/a/one.yaml")),
        session.preview(repo=repo.url, ref="topic"),
        session.preview(clone, path="prod"),
        session.preview(clone, ref="origin/topic"),
    ):
        assert steps(preview) == {"update ConfigMap one"}
    assert not session.preview(repo.path, ref="HEAD~1").has_changes
    assert not session.preview(repo=str(repo.path)).has_changes

    sync.system.create(m.gitsync("twin", repo.url, path="prod"))
    with pytest.raises(click.UsageError, match="choose one with --name"):
        session.preview(repo.path / "prod")


def test_nested_gitsyncs_read_the_same_change_and_never_leave_the_checkout(
    session: Session, sync: Sync, repo: Repo, namespace: str, tmp_path: Path
) -> None:
    def nested(name: str, path: str) -> Object:
        return m.gitsync(name, repo.url, path=path, defaultNamespace=namespace)

    moving, staying = m.configmap("moving"), m.configmap("staying")
    files = {"top/apps.yaml": nested("apps", "apps"), "top/a.yaml": moving, "apps/b.yaml": staying}
    synced(session, sync, files, path="top")
    write_files(repo.path, {"top/a.yaml": None, "apps/a.yaml": moving})

    preview = session.preview(repo.path)
    assert steps(preview) == {"update ConfigMap moving"}
    assert f"moves to GitSync {SYSTEM}/apps" in as_text(preview)
    assert steps(session.preview(repo.path / "apps")) == {"update ConfigMap moving"}

    write_files(tmp_path, {"private/a.yaml": m.configmap("private")})
    (repo.path / "link").symlink_to(tmp_path / "private")
    write_files(repo.path, {"top/x.yaml": [nested("up", "../private"), nested("via", "link")]})
    preview = session.preview(repo.path / "top")
    assert "create ConfigMap private" not in steps(preview)
    assert len(preview.errors) == 2


def test_what_the_gate_holds_is_shown_as_held(session: Session, sync: Sync, repo: Repo) -> None:
    many = [m.configmap(f"c{number}") for number in range(6)]
    synced(session, sync, {"many.yaml": many, "a.yaml": m.memcached("carts")})
    write_files(repo.path, {"many.yaml": None})
    preview = session.preview(repo.path)
    assert steps(preview) == {f"delete ConfigMap c{number} (PruneHeld)" for number in range(6)}
    assert preview.would_fail

    sync.configure(windows=[{"action": "deny", "schedule": "0 * * * *", "duration": "2h"}])
    write_files(repo.path, {"many.yaml": many, "a.yaml": m.memcached("carts", size=2)})
    preview = session.preview(repo.path)
    held = {f"update {kind} carts (WindowClosed)" for kind in ("Memcached", "Deployment")}
    assert steps(preview) == held
    assert not preview.would_fail


def test_a_file_that_does_not_parse_is_an_error_and_deletes_nothing(
    session: Session, sync: Sync, repo: Repo
) -> None:
    synced(session, sync, {"a.yaml": m.configmap("one"), "b.yaml": m.configmap("two")})
    write_files(repo.path, {"a.yaml": "kind: [\n"})
    preview = session.preview(repo.path)
    assert steps(preview) == set()
    assert "a.yaml:" in report(preview)["errors"][0]
    assert "No changes" not in every_output(preview)


def test_the_documented_permissions_are_enough_for_each_comparison(
    session: Session, cluster: Cluster, sync: Sync, repo: Repo, here: Objects
) -> None:
    def web(cpu: str, **more: object) -> Object:
        return m.module("web", workerSettings={"resources": {"requests": {"cpu": cpu}}}, **more)

    files = {"a.yaml": m.memcached("carts"), "b.yaml": web("2000m"), "c.yaml": m.memcached("old")}
    synced(session, sync, files | {"d.yaml": m.deployment("plain"), "e.yaml": m.service("plain")})
    here.patch("Deployment", "plain", {"spec": {"paused": True}}, manager="kubectl-patch")
    edits = {"a.yaml": m.memcached("carts", size=3), "b.yaml": web("2000m", args=["-v"])}
    write_files(repo.path, edits | {"c.yaml": m.memcached("new")})
    # A role from before there were Charts serves a repository that has none.
    cluster.kubectl("apply", "--filename=-", input=RBAC.read_text().replace("[charts, ", "["))
    roles = [role["metadata"]["name"] for role in yaml.safe_load_all(RBAC.read_text())]
    expected = report(session.preview(repo.path))
    assert [expected["summary"][op] for op in ("create", "update", "delete")] == [3, 5, 3]

    for role, comparison in zip(roles, ("local", "server"), strict=True):
        cluster.kubectl("create", "clusterrolebinding", role, f"--clusterrole={role}", "--user=ci")
        verb = "list" if comparison == "local" else "patch"
        asked = ("auth", "can-i", verb, "services", "--as=ci")
        eventually(lambda asked=asked: cluster.kubectl(*asked, check=False).returncode == 0)
        with cluster.audit() as log:
            found = report(session.preview(repo.path, kubeconfig=cluster.user_kubeconfig("ci")))
        assert log.writes == []
        assert (found["comparison"], found["errors"]) == (comparison, [])
        assert found["steps"] == expected["steps"]
        assert any("compared locally" in w for w in found["warnings"]) == (comparison == "local")

    sync.configure(serviceAccountName="deployer")
    found = report(session.preview(repo.path, kubeconfig=cluster.user_kubeconfig("ci")))
    assert found["steps"] == expected["steps"]
    assert any("may not act as" in warning for warning in found["warnings"])


@pytest.fixture
def pair(session: Session, sync: Sync, here: Objects) -> tuple[Sync, Sync]:
    """Two GitSyncs of the folders `a` and `b`."""
    files = {"a/own.yaml": m.configmap("a"), "b/own.yaml": m.configmap("b")}
    sync.repo.commit(files | {"a/moving.yaml": m.configmap("moving")})
    both = sibling(sync, "a"), sibling(sync, "b")
    for each, path in zip(both, "ab", strict=True):
        each.create(path=path, defaultNamespace=here.namespace)
    assert session.sync()
    return both


def test_a_prune_is_held_as_in_the_daemon_while_another_gitsync_is_unreadable(session, pair, repo):
    change = {"a/moving.yaml": None, "b/moving.yaml": "kind: [unclosed"}
    write_files(repo.path, change)
    assert steps(session.preview(repo.path / "a")) == {"delete ConfigMap moving (PruneHeld)"}
    repo.commit({})
    assert not session.sync()
    pair[0].until("Synced", "False", "PruneHeld")


def test_a_change_waits_for_a_dependency_that_it_cannot_make_ready(session, pair, repo):
    apps, infra = pair
    apps.configure(dependsOn=[{"name": infra.name}])
    write_files(repo.path, {"a/own.yaml": m.configmap("a", key="new")})
    assert steps(session.preview(repo.path / "a")) == {"update ConfigMap a"}
    infra.configure(repo=str(repo.path.with_name("another")))
    assert steps(session.preview(repo.path / "a")) == {"update ConfigMap a (DependencyNotReady)"}


def test_a_new_gitsync_may_leave_fields_empty_that_have_a_default(session, sync, here, repo):
    synced(session, sync, {"top/c.yaml": m.configmap("c")}, path="top")
    empty = {"prune": None, "deletionPolicy": None, "ref": None}
    nested = m.gitsync(f"{sync.name}-n", repo.url, path="n", defaultNamespace=sync.name, **empty)
    write_files(repo.path, {"top/nested.yaml": nested, "n/c.yaml": m.configmap("nested")})
    assert "create ConfigMap nested" in steps(session.preview(repo.path / "top"))


def test_an_object_is_checked_though_its_namespace_or_its_crd_is_yet_to_come(
    session, repo, namespace
):
    new, crd = f"{namespace}-new", m.crd(f"{namespace}.example.com", "Widget")
    spec = {"type": "object", "properties": {"size": {"type": "integer"}}}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = {"spec": spec}
    widget = m.manifest(f"{namespace}.example.com/v1", "Widget", "w", new, spec={"size": "big"})
    wrong = [
        widget,
        m.service("port", new, ports=[{"port": 70000}]),
        m.service("typo", new, prots=[]),
    ]
    write_files(
        repo.path, {"a.yaml": [m.namespace_named(new), crd, m.service("fine", new), *wrong]}
    )
    assert {error.subject.name for error in session.preview(repo.path).errors} == {
        "w",
        "port",
        "typo",
    }


def test_what_git_ignores_is_left_out_unless_it_is_what_was_named(session, sync, repo):
    synced(session, sync, {"prod/a.yaml": m.configmap("a"), ".gitignore": "local*\n"}, path="prod")
    write_files(
        repo.path, {"prod/local.yaml": m.configmap("mine"), "local/b.yaml": m.configmap("b")}
    )
    assert not session.preview(repo.path).has_changes
    assert steps(session.preview(repo.path / "local")) == {"create ConfigMap b"}


def test_a_stateful_set_gets_a_warning_unless_its_claim_is_there(session, sync, repo, here):
    synced(session, sync, {"a.yaml": m.configmap("a")})
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    here.create(m.manifest("v1", "PersistentVolumeClaim", "data-kept-0", None, spec=size))
    claims = [{"metadata": {"name": "data"}, "spec": size}]
    sets = [
        m.deployment(n, volumeClaimTemplates=claims) | {"kind": "StatefulSet"}
        for n in ("kept", "new")
    ]
    write_files(repo.path, {"b.yaml": sets})
    (warning,) = session.preview(repo.path).warnings
    assert warning.startswith(f"StatefulSet {here.namespace}/new will start on the new, empty")
