"""On a cluster without drift, `diff` and `preview` name the same objects and operations.

DIFF_SEED=2 DIFF_SEEDS=10 runs ten more seeds.
"""

import os
import random
from itertools import count

import pytest

from driftmend.cli.output.preview.text import as_text
from driftmend.core.plan.plan import Op
from tests.support import manifests as m
from tests.support.access import SYSTEM
from tests.support.charts import PASSWORD, WEB, chart_files, within
from tests.support.previews import report
from tests.support.repo import write_files
from tests.support.waiting import eventually

FIRST = int(os.environ.get("DIFF_SEED", "1"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("DIFF_SEEDS", "1")))
FOLDERS = ("top", "a", "b")
KINDS = ("ConfigMap", "Secret", "Deployment", "Service", "Job", "Memcached", "Module")
ANY_PRUNE = {"prune": {"maxPercent": 100}}


class Fleet:
    """A top folder with a Chart and three GitSyncs: of `a`, of `b`, and of `pinned` at a tag."""

    def __init__(self, seed, repo, namespace):
        self.random, self.repo, self.namespace = random.Random(seed), repo, namespace
        self.numbers = count(1)
        self.objects = {}
        self.names = {"a": "a", "b": "b"}
        self.policies = dict(zip("ab", self.random.sample(["Orphan", "Delete"], 2), strict=True))
        self.values, self.templates, self.tag = {}, {}, "v1"
        for tag in ("v1", "v2"):
            pinned = [self.version("Memcached", "pinned"), m.configmap(f"only-{tag}")]
            repo.commit({"pinned/all.yaml": pinned})
            repo.git("tag", tag)
        for kind in KINDS:
            self.add(kind)

    def files(self):
        def gitsync(name, path, **spec):
            return m.gitsync(
                name, self.repo.url, path=path, defaultNamespace=self.namespace, **spec
            )

        files = {f"{folder}/all.yaml": [m.configmap(f"anchor-{folder}")] for folder in FOLDERS}
        for folder, manifest in self.objects.values():
            files[f"{folder}/all.yaml"].append(manifest)
        spec = {"path": "app", "targetNamespace": self.namespace, "values": self.values}
        files["top/owners.yaml"] = [
            m.manifest("driftmend.dev/v1alpha1", "Chart", "app", SYSTEM, spec=spec),
            gitsync("pinned", "pinned", ref=self.tag),
            *(
                gitsync(self.names[f], f, deletionPolicy=self.policies[f], **ANY_PRUNE)
                for f in "ab"
            ),
        ]
        return files | within(
            "app",
            chart_files(
                password=PASSWORD,
                web=WEB,
                more={"templates/more.yaml": list(self.templates.values())},
            ),
        )

    def version(self, kind, name):
        pick = self.random.choice
        resources = {"requests": {"cpu": pick(["2", "2000m", "100m"])}}
        match kind:
            case "Memcached":
                return m.memcached(name, **pick([{}, {"size": 1}, {"size": 2}]))
            case "Module":
                ports = pick([[], [{"name": "http", "containerPort": pick([80, 81])}]])
                return m.module(name, ports=ports, workerSettings={"resources": resources})
            case "Deployment":
                more = pick([{}, {"replicas": 1}, {"replicas": 2}, {"revisionHistoryLimit": 10}])
                return m.deployment(name, container={"resources": resources}, **more)
            case "Service":
                return m.service(
                    name, **pick([{}, {"type": "ClusterIP"}, {"selector": {"a": "b"}}])
                )
            case "Job":
                return m.annotated(
                    m.job(name, f"registry.example/job:{pick('12')}"), replace="true"
                )
            case "Secret":
                return m.secret(name, key=pick(["first-value", "second-value"]))
        made = m.configmap(name, **{pick("ab"): pick("xz")})
        return pick([made, made, m.annotated(made, ignore="data.a")])

    def add(self, kind=None):
        name, kind = f"n{next(self.numbers)}", kind or self.random.choice(KINDS)
        self.objects[name] = self.random.choice(FOLDERS), self.version(kind, name)

    def some(self, most=1):
        return self.random.sample(sorted(self.objects), min(most, len(self.objects)))

    def change(self):
        for name in self.some(4):
            folder, manifest = self.objects[name]
            self.objects[name] = folder, self.version(manifest["kind"], name)

    def delete(self):
        for name in self.some():
            del self.objects[name]

    def move(self):
        for name in self.some():
            self.objects[name] = self.random.choice(FOLDERS), self.objects[name][1]

    def rename_gitsync(self):
        self.names[self.random.choice("ab")] = f"sync-{next(self.numbers)}"

    def promote(self):
        self.tag = "v2" if self.tag == "v1" else "v1"

    def change_values(self):
        self.values = {self.random.choice(["key", "tag"]): str(next(self.numbers))}

    def change_templates(self):
        hook = m.job("migrate")
        hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install,pre-upgrade"}
        for name, made in {"migrate": hook, "service": m.service("web")}.items():
            if self.templates.pop(name, None) is None or self.random.random() < 0.6:
                self.templates[name] = made

    def commits(self):
        """Each edit twice, three to a commit."""
        edits = [self.add, self.change, self.delete, self.move, self.rename_gitsync, self.promote]
        edits += [self.change_values, self.change_templates, self.change]
        for _ in range(2):
            self.random.shuffle(edits)
            for start in range(0, len(edits), 3):
                for edit in edits[start : start + 3]:
                    edit()
                yield self.files()


def operations(found, doubted):
    """Each with its owner, but for the top one, which a diff makes up."""
    return {
        (row.step.op, row.step.key.ref, row.owner.name if row.depth > 1 else "")
        for row in found.rows()
        if row.step.op is not Op.SAME and doubted.isdisjoint({row.step.key.ref, row.owner.ref})
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_diff_and_preview_name_the_same_steps(session, sync, repo, namespace, seed):
    fleet, top, met = Fleet(seed, repo, namespace), repo.path / "top", set()

    def settle():
        repo.commit({})
        eventually(lambda: session.sync() and not session.preview(top).has_changes)

    write_files(repo.path, fleet.files())
    sync.create(path="top", **ANY_PRUNE)
    settle()
    for files in fleet.commits():
        write_files(repo.path, files)
        diff, preview = session.diff(top, "main", defaultNamespace=namespace), session.preview(top)
        # What it cannot know of this chart is only the password, which the chart looks up.
        doubted = {each["object"] for each in report(diff)["unknown"]} - {f"Chart/{SYSTEM}/app"}
        both = f"{as_text(diff)}\n{as_text(preview)}"
        assert operations(diff, doubted) == operations(preview, doubted), both
        assert (diff.would_fail, preview.would_fail) == (False, False), both
        met |= {(row.step.op, row.step.key.kind) for row in diff.rows()}
        settle()
    assert {(op, "GitSync") for op in (Op.CREATE, Op.UPDATE, Op.DELETE)} <= met
    assert {(Op.UPDATE, "Chart"), (Op.CREATE, "Job"), (Op.DELETE, "ConfigMap")} <= met
