"""No slow repository, helm or hook delays the correction of drift. Each is held on a barrier."""

import os
import shlex
import threading
from contextlib import contextmanager

import pytest

from tests.e2e.charts.test_waves import let_run, paused
from tests.support import manifests as m
from tests.support.access import conditions
from tests.support.charts import chart, chart_files, helm_hook, helm_path, version_in
from tests.support.controlling import NEVER, annotate, assert_corrects_drift, edit, value
from tests.support.waiting import eventually

SLOW = ("--schedule", NEVER)
WORKERS = 32


@contextmanager
def held(served, path):
    """Yields a function that waits until the path has been asked for."""
    barrier = served.barriers[path] = threading.Event()
    served.requests.clear()
    try:
        yield lambda: eventually(lambda: (path, None) in served.requests)
    finally:
        barrier.set()


@pytest.fixture
def stalling(tmp_path):
    """An environment whose helm waits while a file exists, and that file. It writes to it first."""
    script, barrier = tmp_path / "bin" / "helm", tmp_path / "barrier"
    script.parent.mkdir()
    real, file = shlex.quote(str(helm_path())), shlex.quote(str(barrier))
    wait = f"[ -e {file} ] && echo >> {file}; while [ -e {file} ]; do sleep 0.05; done"
    script.write_text(f'#!/bin/sh\n[ "$1" = template ] && {{ {wait}; }}\nexec {real} "$@"\n')
    script.chmod(0o755)
    yield {"PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}"}, barrier
    barrier.unlink(missing_ok=True)


def test_drift_is_corrected_while_a_repository_hangs(app, served, here, driftmend):
    served.publish(chart_files())
    app.create(repo=served.url, chart="app", version="1.0.0")
    with driftmend.running(*SLOW):
        app.until()
        archive = served.publish(chart_files("2.0.0"))
        with held(served, archive) as asked:
            app.configure(version="2.0.0")
            annotate(app.beside, "Chart", app.name, trigger="now")
            asked()
            for _ in range(2):
                assert_corrects_drift(here, "default")
            assert version_in(here) == "1.0.0"
            assert (app.status["observedGeneration"], app.status.get("lastHandledTrigger")) == (
                1,
                None,
            )
        eventually(lambda: app.status.get("lastHandledTrigger") == "now")
        assert version_in(here) == "2.0.0"

        with held(served, served.publish(chart_files("3.0.0"))) as asked:
            app.configure(version="3.0.0")
            asked()
            app.configure(version="1.0.0")
            eventually(lambda: version_in(here) == "1.0.0")


def test_drift_is_corrected_while_helm_hangs_also_after_a_restart(
    app, served, here, driftmend, stalling
):
    env, barrier = stalling
    served.publish(chart_files())
    app.create(repo=served.url, chart="app", version="1.0.0")
    with driftmend.running(*SLOW, env=env):
        app.until()
        barrier.touch()
        app.configure(values={"key": "new"})
        eventually(barrier.read_text)
        assert_corrects_drift(here, "default")
    edit(here)
    with driftmend.running(*SLOW, env=env):
        eventually(lambda: value(here) == "default")
        barrier.unlink()
        app.until()
        assert value(here) == "new"


def test_resuming_does_not_undo_a_fix_that_the_next_render_has_too(
    app, served, here, driftmend, stalling
):
    env, barrier = stalling
    served.publish(chart_files())
    app.create(repo=served.url, chart="app", version="1.0.0")
    with driftmend.running(*SLOW, env=env):
        app.until()
        annotate(app.beside, "Chart", app.name, suspend="an incident")
        app.fails("Suspended")
        edit(here)
        app.configure(values={"key": "by hand"})
        app.fails("Suspended")
        barrier.touch()
        with here.cluster.audit() as log:
            annotate(app.beside, "Chart", app.name, suspend=None)
            eventually(barrier.read_text)
            here.patch("ConfigMap", "settings", {"data": {"version": "by hand"}})
            barrier.unlink()
            app.until()
    assert len([each for each in log.writes if each.name == "settings"]) == 1
    assert (value(here), version_in(here)) == ("by hand", "1.0.0")


def test_more_hanging_charts_than_workers_hold_up_no_other(app, served, here, driftmend):
    served.publish(chart_files())
    archive = served.publish(chart_files(name="slow"))
    app.create(repo=served.url, chart="app")
    with driftmend.running(*SLOW):
        app.until()
        with held(served, archive) as asked:
            names = [f"slow-{number}" for number in range(WORKERS + 1)]
            for name in names:
                app.beside.create(chart(name, repo=served.url, chart="slow"))
            asked()
            for _ in range(2):
                assert_corrects_drift(here, "default")
            # No download has timed out to make room.
            assert not [name for name in names if conditions(app.beside.get("Chart", name))]
            for name in names:
                app.beside.delete("Chart", name)


def test_drift_is_corrected_while_a_hook_hangs(app, served, here, driftmend):
    hooks = [helm_hook(paused(m.job(phase)), f"{phase}-upgrade") for phase in ("pre", "post")]
    served.publish(chart_files(hooks=hooks, stays=m.configmap("stays", key="same")))
    app.create(repo=served.url, chart="app")
    with driftmend.running(*SLOW):
        app.until()
        app.configure(values={"key": "new"})
        eventually(lambda: here.find("Job", "pre"))
        edit(here, "stays")
        eventually(lambda: value(here, "stays") == "same")
        assert value(here) == "default"
        let_run(here)
        eventually(lambda: here.find("Job", "post"))
        assert_corrects_drift(here, "new")
