"""A Chart's values: their order, their changes, their secrecy, and what a tenant may read."""

import base64
import json

import pytest

from tests.support import manifests as m
from tests.support.access import SYSTEM
from tests.support.charts import Installed, chart_files, values_in, within
from tests.support.controlling import NEVER, annotate, store_secret, value
from tests.support.dashboard import dashboard, fetch
from tests.support.repo import write_files
from tests.support.shipped import allow
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

TELLING = """\
{{- if .Values.fail }}{{ fail (print "bad: " .Values.token " " (b64enc .Values.token)) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: telling}
data:
  key: {{ .Values.token | quote }}
  url: {{ print "postgres://app:" (urlquery .Values.token) "@db" | quote }}
  encoded: {{ print "app:" .Values.token | b64enc }}
---
apiVersion: v1
kind: Service
metadata: {name: telling}
spec:
  ports: [{port: 80, name: {{ if .Values.refused }}{{ quote .Values.token }}{{ else }}a{{ end }}}]
"""
LOOKING = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  key: {{ dig "data" "key" "none" (lookup "v1" "Secret" .Values.namespace .Values.name) | quote }}
"""


def test_later_values_win_and_a_change_to_any_is_applied_at_once(app, served, here):
    def layer(name, keys):
        return json.dumps(dict.fromkeys(keys, name))

    files = {"values.yaml": layer("chart", "abcdez"), "prod.yaml": layer("file", "bcde")}
    served.publish(chart_files(more=files))
    app.beside.create(m.configmap(app.name, **{"values.yaml": layer("map", "cde")}))
    store_secret(app.beside, app.name, {"values.yaml": layer("secret", "de").encode()})
    references = [{"kind": kind, "name": app.name} for kind in ("ConfigMap", "Secret")]
    single = {"valuesKey": "port", "targetPath": "db.port", "optional": True}
    references += [{"kind": "Secret", "name": f"{app.name}-late"} | single]
    app.create(
        repo=served.url,
        chart="app",
        schedule=NEVER,
        valuesFiles=["prod.yaml"],
        valuesFrom=references,
        values={"e": "spec", "z": None},
    )
    app.until()
    assert values_in(here) == {"a": "chart", "b": "file", "c": "map", "d": "secret", "e": "spec"}

    app.beside.patch("ConfigMap", app.name, {"data": {"values.yaml": "c: map again"}})
    eventually(lambda: values_in(here)["c"] == "map again")
    store_secret(app.beside, app.name, {"values.yaml": b"d: secret again"})
    eventually(lambda: values_in(here)["d"] == "secret again")
    store_secret(app.beside, f"{app.name}-late", {"port": b"5432"})
    eventually(lambda: values_in(here).get("db") == {"port": 5432})

    store_secret(app.beside, app.name, {"values.yaml": b"a: 1\nd: [planted-in-bad-yaml"})
    message = app.fails("InvalidManifest")
    assert f"Secret {SYSTEM}/{app.name}, key values.yaml:" in message
    assert "planted" not in message
    app.beside.delete("Secret", app.name)
    assert "named in spec.valuesFrom[1], does not exist" in app.fails("SourceUnavailable")
    assert values_in(here)["d"] == "secret again"


def test_a_value_from_a_secret_is_in_no_output(daemon, driftmend, app, sync, here, tmp_path):
    old, new = "Planted Old/Token", "Planted New/Token"

    def files(token, **values):
        reference = {"kind": "Secret", "name": app.name, "valuesKey": "t", "targetPath": "token"}
        named = app.manifest(path="app", valuesFrom=[reference], values=values)
        return {"app.yaml": [m.secret(app.name, SYSTEM, t=token), named]}

    def everything():
        said = [json.dumps([app.live, sync.live, app.beside.events(app.name)])]
        for command in ("status", "why"):
            said += [driftmend(command, f"chart/{app.name}", "--output=json", code=None)]
        return said

    sync.push(within("app", chart_files(telling=TELLING, settings=None)) | files(old))
    sync.until()
    assert value(here, "telling") == old
    write_files(sync.repo.path, files(new))
    said = [driftmend("preview", sync.repo.path, f"--output={form}") for form in ("text", "json")]
    assert all("telling" in each.stdout for each in said)
    said += [
        driftmend("render", sync.repo.path),
        driftmend("export", sync.repo.path, "--out", tmp_path / "out"),
    ]
    said += [file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file()]

    for values, reason in (
        ({"fail": True}, "RenderFailed"),
        ({"refused": True}, "ApplyFailed"),
    ):
        sync.push(files(new, **values))
        app.fails(reason)
        said += [*everything(), driftmend("preview", sync.repo.path, code=1)]
    sync.push(files(new))
    sync.until()
    annotate(app.beside, "Chart", app.name, mode="observe")
    here.patch("ConfigMap", "telling", {"data": {"key": "by hand"}})
    app.until("Synced", "False")
    with dashboard(driftmend) as address:
        status, page, _ = fetch(
            f"{address}/api/owner?kind=Chart&namespace={SYSTEM}&name={app.name}"
        )
    assert (status, "telling" in page) == (200, True)

    text = str([*said, *everything(), page, daemon.text])
    encoded = [
        base64.b64encode(f"{a}{t}".encode()).decode() for t in (old, new) for a in ("", "app:")
    ]
    assert [form for form in ("Planted", *encoded) if form in text] == []


def test_a_tenants_chart_reads_and_writes_only_what_its_account_may(served, here, cluster):
    app, theirs = Installed(here, here.namespace), {"namespace": SYSTEM, "name": here.namespace}
    allow(here, "deployer", configmaps="*", secrets="get")
    here.create(m.secret("own", key="mine"))
    Installed(here).beside.create(m.secret(here.namespace, key="not-theirs"))
    served.publish(chart_files(settings=LOOKING))
    source = {"repo": served.url, "chart": "app", "serviceAccountName": "deployer"}
    app.create(values={"namespace": here.namespace, "name": "own"}, **source)
    app.until()
    mine = base64.b64encode(b"mine").decode()
    assert value(here) == mine

    app.configure(values=theirs)
    assert "forbidden" in app.fails("RenderFailed")
    app.configure(valuesFrom=[{"kind": "Secret", "valuesKey": "key"} | theirs])
    assert f"is only for a Chart in {SYSTEM}" in app.fails("InvalidManifest")
    app.configure(valuesFrom=[{"kind": "Secret", "name": "own"}], serviceAccountName="default")
    eventually(lambda: "cannot read Secret" in json.dumps(app.status))
    other = cluster.new_namespace()
    own = {"namespace": here.namespace, "name": "own"}
    app.configure(valuesFrom=None, values=own, targetNamespace=other, **source)
    assert "forbidden" in app.fails("ApplyFailed")
    assert (value(here), cluster.get("v1", "configmaps", "settings", other)) == (mine, None)


def test_a_tenant_gets_no_files_from_the_machine_or_from_anothers_gitsync(app, sync, here):
    sync.push(within("app", chart_files()) | {"app.yaml": app.manifest(path="app")})
    sync.until()
    tenant, marks = Installed(here, here.namespace), app.live["metadata"]
    allow(here, "default", configmaps="*")
    forged = tenant.manifest(**app.live["spec"])
    forged["metadata"] |= {name: marks[name] for name in ("labels", "annotations")}
    del forged["metadata"]["labels"]["driftmend.dev/owner"]
    here.create(forged)
    assert "no GitSync has this Chart" in tenant.fails("InvalidManifest")
    tenant.configure(repo=sync.repo.url)
    assert "needs an https, http or ssh address" in tenant.fails("SourceUnavailable")
