"""What a chart generates stays as it is, whatever happens to the daemon or the cluster."""

import json
import os
import shlex

import pytest

from tests.support import manifests as m
from tests.support.access import conditions
from tests.support.charts import (
    PASSWORD,
    RANDOM_PASSWORD,
    WEB,
    chart_files,
    helm_hook,
    helm_path,
    secret_data,
)
from tests.support.cluster import SERVER_VERSION
from tests.support.controlling import assert_corrects_drift, value
from tests.support.replica import Replica
from tests.support.waiting import eventually

FAST = ("--schedule", "@every 200ms")
LEASE = "coordination.k8s.io/v1/Lease"
MONITOR = """\
{{- if .Capabilities.APIVersions.Has "GROUP/v1/Monitor" }}
{apiVersion: GROUP/v1, kind: Monitor, metadata: {name: web}}
{{- end }}
"""


@pytest.fixture
def counting(tmp_path):
    """An environment in which each run of helm adds a line to a file, and that file."""
    script, runs = tmp_path / "bin" / "helm", tmp_path / "runs"
    script.parent.mkdir()
    real = shlex.quote(str(helm_path()))
    script.write_text(f'#!/bin/sh\necho "$1" >> {shlex.quote(str(runs))}\nexec {real} "$@"\n')
    script.chmod(0o755)
    return {"PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}"}, runs


def test_a_password_survives_all_that_it_does_under_helm(app, served, here, driftmend):
    served.publish(chart_files(password=PASSWORD, web=WEB))
    app.create(repo=served.url, chart="app", version="1.0.0")
    with driftmend.running(*FAST):
        app.until()
        first = secret_data(here)
        here.delete("Secret", "password")
        eventually(lambda: here.find("Secret", "password"))
        app.configure(values={"key": "changed"})
        eventually(lambda: value(here) == "changed")
    assert secret_data(here) == first

    for key, lost in (
        ("a", (here, "password")),
        ("b", (app.beside, f"driftmend.chart.{app.name}")),
    ):
        lost[0].delete("Secret", lost[1])
        app.configure(values={"key": key})
        driftmend("sync")
        assert (value(here), secret_data(here)) == (key, first)
    assert here.get("Deployment", "web")["metadata"]["generation"] == 1


def test_a_restart_runs_no_helm_and_needs_no_source(app, served, here, driftmend, counting):
    env, runs = counting
    served.publish(chart_files(password=RANDOM_PASSWORD, web=WEB))
    app.create(repo=served.url, chart="app", version="1.0.0")
    driftmend("sync", "--wait", "1m", env=env)
    first, served.down = secret_data(here), True
    assert "template" in runs.read_text()
    runs.write_text("")
    here.delete("Secret", "password")
    empty = {"XDG_CACHE_HOME": str(runs.with_name("empty"))}
    with driftmend.running(*FAST, env=env | empty) as daemon:
        assert_corrects_drift(here, "default")
        daemon.scheduled_runs(3)
        app.until()
    assert (secret_data(here), runs.read_text()) == (first, "")


def test_a_new_api_adds_its_objects_and_changes_no_password(app, served, here, driftmend):
    group = f"{app.name}.example.com"
    served.publish(
        chart_files(password=RANDOM_PASSWORD, web=WEB, monitor=MONITOR.replace("GROUP", group))
    )
    app.create(repo=served.url, chart="app")
    with driftmend.running(*FAST):
        app.until()
        first = secret_data(here)
        here.create(m.crd(group, "Monitor"))
        eventually(lambda: f"{group}/v1/Monitor" in app.status["kinds"])
        eventually(lambda: here.find(f"{group}/v1/Monitor", "web"))
        app.until()
    assert secret_data(here) == first
    assert here.get("Deployment", "web")["metadata"]["generation"] == 1


@pytest.mark.parametrize(("major", "removed"), [(3, "true"), (4, "false")])
def test_a_chart_sees_the_cluster_and_its_own_crds(app, served, here, driftmend, major, removed):
    """Helm 3 adds every API version that it was built with."""
    group = f"{app.name}.example.com"
    questions = {
        "version": ".Capabilities.KubeVersion.Minor",
        "namespace": '(lookup "v1" "Namespace" "" "default").metadata.name',
        "listed": 'len (lookup "apps/v1" "Deployment" .Release.Namespace "").items',
        "built-in": '.Capabilities.APIVersions.Has "apps/v1/Deployment"',
        "own": f'.Capabilities.APIVersions.Has "{group}/v1/A"',
        "removed": '.Capabilities.APIVersions.Has "policy/v1beta1"',
    }
    lines = "".join(f"  {name}: {{{{ {text} | quote }}}}\n" for name, text in questions.items())
    template = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: seen}}\ndata:\n{lines}"
    served.publish(chart_files(more={"crds/a.yaml": m.crd(group, "A")}, settings=template))
    here.create(m.deployment("other"))
    app.create(repo=served.url, chart="app")
    driftmend("sync", env={"PATH": f"{helm_path(major).parent}{os.pathsep}{os.environ['PATH']}"})
    answers = here.get("ConfigMap", "seen")["data"]
    minor = SERVER_VERSION.split(".")[1]
    assert [answers[name] for name in questions] == [minor, "default", "1", "true", "true", removed]


def test_a_kill_after_each_write_of_an_install_repeats_nothing(app, served, cluster, tmp_path):
    hooks = [
        helm_hook(m.job("deleted"), "pre-install", delete_policy="hook-succeeded"),
        helm_hook(m.job("expiring", ttlSecondsAfterFinished=0), "post-install"),
    ]
    served.publish(chart_files(password=RANDOM_PASSWORD, web=WEB, hooks=hooks, settings=None))
    app.create(repo=served.url, chart="app")

    def is_done():
        ready = conditions(app.live).get("Ready", {}).get("status") == "True"
        return ready and not cluster.list("batch/v1", "jobs", app.name)

    with Replica(cluster, tmp_path, *FAST) as replica:
        taken = replica.kill_after_each_write(is_done)
        assert len(replica.lives) > 8
    made = [call.path.rpartition("/")[2] for call in taken if call.code == 201]
    assert sorted(made) == ["deleted", f"driftmend.chart.{app.name}", "expiring", "password", "web"]
    applied = [json.loads(c.body)["data"] for c in taken if c.path.endswith("/secrets/password")]
    assert applied == [cluster.get("v1", "secrets", "password", app.name)["data"]]
