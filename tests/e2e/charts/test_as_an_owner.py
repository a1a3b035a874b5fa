"""A Chart gets what every owner gets: policies, suspension, shards, metrics and `status`."""

import json

from tests.support.access import SYSTEM
from tests.support.charts import PASSWORD, WEB, chart_files, version_in
from tests.support.controlling import edit, value
from tests.support.repo import write_files
from tests.support.waiting import eventually

SHARD = "driftmend.dev/shard"


def test_it_needs_no_code_of_its_own_for_them(driftmend, app, served, here, tmp_path):
    write_files(tmp_path, {"policy.json": json.dumps({"pinned-image": "mandatory"})})
    flags = ("--shard=blue", "--schedule=@every 200ms", "--policy-config", tmp_path / "policy.json")
    for version in ("1.0.0", "2.0.0"):
        served.publish(chart_files(version, password=PASSWORD, web=WEB))
    chart, named = app.manifest(repo=served.url, chart="app", version="1.0.0"), f"chart/{app.name}"
    app.beside.create(chart | {"metadata": {"name": app.name, "labels": {SHARD: "blue"}}})
    driftmend("sync")
    assert version_in(here) is None

    with driftmend.running(*flags) as daemon:
        app.until()
        assert here.get("Deployment", "web")["metadata"]["labels"][SHARD] == "blue"
        assert 'kind="Chart"' in daemon.get("/metrics")[1]
        row = next(line for line in driftmend("status").stdout.splitlines() if named in line)
        assert row.split()[:3] == [SYSTEM, named, "True"]
        assert "1.0.0" in driftmend("status", named).stdout

        app.configure(version="2.0.0", values={"tag": "latest"})
        assert "pinned-image" in app.fails("PolicyViolation")
        assert version_in(here) == "1.0.0"
        app.configure(values={"tag": "missing"})
        app.until("Degraded")
        assert "web:missing" in driftmend("why", named, code=None).stdout

        driftmend("suspend", named)
        app.fails("Suspended")
        edit(here)
        app.configure(values={"key": "later", "tag": None})
        app.fetch_now()
        assert value(here) == "by hand"
        driftmend("resume", named)
        eventually(lambda: value(here) == "later")
