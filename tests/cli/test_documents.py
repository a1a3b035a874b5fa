"""YAML is printed by libyaml, with few steps in Python, and reads back unchanged."""

import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from driftmend.cli.output.documents import as_yaml
from driftmend.source.yaml.objects import read_objects
from tests.support.manifests import configmap

PIECES = [
    *"a1y -#:?%'\"\\\n\t\x1b\x85\xa0\u2028\ufeffé🎉",
    "on",
    "null",
    "e3",
    "---",
    "...",
    "x" * 60,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def lines_run(manifests):
    count, former = 0, sys.gettrace()

    def trace(frame, event, arg):
        nonlocal count
        count += event == "line"
        return trace

    sys.settrace(trace)
    try:
        as_yaml(manifests)
    finally:
        sys.settrace(former)
    return count


@pytest.mark.parametrize("between", ["\n", "\t", " ", ""])
def test_a_long_text_takes_no_more_python_than_a_short_one(between):
    short, long = ([configmap("c", text=between.join(["word"] * n))] for n in (2, 20_000))
    assert lines_run(long) <= lines_run(short)


def test_a_field_takes_few_lines_of_python():
    data = [{f"key-{key}": f"value {n} {key}" for key in range(20)} for n in range(50)]
    assert lines_run([configmap("c", **each) for each in data]) < 30 * 20 * 50


@given(TEXTS)
def test_any_text_reads_back_as_a_value_and_as_a_key(text):
    rest = [text, {}, [], 1.5, 1e300, None, True, -1]
    objects = [configmap("a") | {"more": {text: rest}}, configmap("b") | {"last": text}] * 2
    printed = as_yaml(objects)
    assert list(yaml.safe_load_all(printed)) == objects
    assert [each.manifest for each in read_objects(printed.encode(), "-").documents] == objects
