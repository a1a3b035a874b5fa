"""The real helm, with charts that must not get their way."""

import asyncio
import json
import re

import pytest

from driftmend.source import limits
from driftmend.source.charts import helm, offline
from driftmend.source.charts.helm import Helm, HelmError, OverLimitError, Release
from driftmend.source.charts.package import unpack
from driftmend.source.errors import Refusal
from tests.support.chart_servers import chart_repository
from tests.support.charts import archive, chart_files


def rendered(files, **values):
    release = Release("shop", "prod", values, offline.KUBE_VERSION, offline.API_VERSIONS)
    return asyncio.run(Helm(unpack(archive(files))).template(release))


def test_each_object_names_its_template_and_values_arrive_as_they_are():
    values = {"on": "no", "octal": "0755", "text": "a: {{ b }}\n\u2028\x7f\U0001f600", "n": 1.5}
    (settings,) = rendered(chart_files(empty="{{/* nothing */}}\n"), **values)
    assert settings.origin.file == "app/templates/settings.yaml"
    assert json.loads(settings.manifest["data"]["values"]) == values


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("\n{{ .Values.a.b }}", r"app/templates/bad\.yaml:2:\d+.*nil pointer"),
        ("{{ if }}", r"parse error at \(app/templates/bad\.yaml:1\)"),
        ('{{ required "set a host" .Values.host }}', r"bad\.yaml:1:\d+\): set a host"),
        ("a: b: c", r"app/templates/bad\.yaml"),
        ("a: b", r"app/templates/bad\.yaml: its output has neither apiVersion nor kind"),
        ('{{ env "HOME" }}', 'function "env" not defined'),
        ('{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}', "nested reference"),
    ],
)
def test_a_template_that_fails_is_named(template, cause):
    with pytest.raises((HelmError, Refusal)) as failed:
        rendered(chart_files(bad=template))
    assert len(line := helm.in_brief(str(failed.value))) < 1000
    assert re.search(cause, line), line


@pytest.mark.usefixtures("servers")
def test_values_are_checked_by_a_schema_which_fetches_nothing():
    with chart_repository() as other:
        properties = {"replicas": {"$ref": "#/$defs/count"}, "far": {"$ref": f"{other.url}/a.json"}}
        schema = {"$schema": f"{other.url}/draft", "$defs": {"count": {"type": "integer"}}}
        files = chart_files(
            more={"values.schema.json": json.dumps(schema | {"properties": properties})}
        )
        assert rendered(files, replicas=2, far="anything")
        with pytest.raises(HelmError, match=r"'/replicas': got string, want integer"):
            rendered(files, replicas="two")
    assert other.requests == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "limit", "cause"),
    [
        ("{{ range $.N }}{{ range $.N }}{{ end }}{{ end }}", ("HELM_CPU_SECONDS", 1), "1s of CPU"),
        ('{{ $s := "x" }}{{ range $.N }}{{ $s = print $s $s }}{{ end }}', None, "1024 MiB"),
        ('a: {{ repeat 2000000 "x" }}', ("RENDER_BYTES", limits.MIB), "renders more than"),
    ],
)
def test_a_chart_that_loops_ends_at_a_limit(template, limit, cause, monkeypatch):
    if limit:
        monkeypatch.setattr(limits, *limit)
    with pytest.raises(OverLimitError, match=cause):
        rendered(chart_files(loop=template.replace("$.N", "until 1000000")))
