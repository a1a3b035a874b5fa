import itertools
import json
import random

import pytest
import yaml

from driftmend.source.charts.versions import Range, version_of
from driftmend.source.errors import Refusal
from tests.support.charts import chart_files, helm
from tests.support.repo import write_files

VERSIONS = [
    ".".join(numbers) + suffix
    for numbers in itertools.product("012", repeat=3)
    for suffix in ("", "-rc.1")
] + ["v1.2.0", "1.2.0+build.5", "1.10.0", "1.1.1-rc.10", "1.1.1-alpha"]
COMPARE = """\
allowed:
{{- range $range := .Values.ranges }}
  - "{{ range $.Values.versions }}{{ if semverCompare $range . }}{{ . }} {{ end }}{{ end }}"
{{- end }}
"""


def some_range(rng):
    def bound():
        numbers = [rng.choice("012") for _ in range(rng.randint(1, 3))]
        if len(numbers) == 3:
            return ".".join(numbers) + rng.choice(["", "", "-0", "-rc.1"])
        return ".".join(numbers) + rng.choice(["", ".x", ".*"])

    def terms():
        if rng.random() < 0.1:
            return f"{bound()} - {bound()}"
        signs = rng.choices(
            ["", "=", "!=", ">", ">=", "<", "<=", "~", "~>", "^"], k=rng.randint(1, 2)
        )
        return rng.choice([" ", ", "]).join(sign + bound() for sign in signs)

    return " || ".join(terms() for _ in range(rng.choice([1, 1, 2])))


def test_a_range_allows_what_it_does_for_helm(tmp_path):
    rng = random.Random(0)
    ranges = ["*", "x", "v1.2", ">= 1.1", *(some_range(rng) for _ in range(600))]
    values = json.dumps({"ranges": ranges, "versions": VERSIONS})
    write_files(tmp_path, chart_files(more={"values.yaml": values}, settings=COMPARE))
    theirs = yaml.safe_load(helm("template", tmp_path))["allowed"]
    differing = {
        text: differences
        for text, allowed in zip(ranges, theirs, strict=True)
        if (
            differences := set(allowed.split())
            ^ {each for each in VERSIONS if Range(text).allows(version_of(each))}
        )
    }
    assert differing == {}


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("", "1.10.0"),
        ("1.2.x", "v1.2.3"),
        ("1.2.3", "v1.2.3"),
        (">=1.0.0-0", "2.0.0-rc.1"),
        ("1.0.0+a", "1.0.0+a"),
        ("3.x", None),
    ],
)
def test_the_best_version_is_the_highest_and_no_prerelease_unless_asked_for(text, best):
    listed = ["latest", "1.0.0+a", "1.0.0+b", "1.9.0", "1.10.0", "v1.2.3", "2.0.0-rc.1"]
    assert Range(text).best(listed) == best


@pytest.mark.parametrize("text", ["latest", "1.2.3.4", ">", "1 ||", "1" * 40])
def test_other_text_is_refused(text):
    with pytest.raises(Refusal, match="neither a version nor a range"):
        Range(text)
