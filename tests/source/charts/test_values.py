import pytest

from driftmend.source.charts.values import merged, typed, values_in, with_value
from driftmend.source.errors import Refusal


def test_maps_are_merged_lists_replaced_and_nulls_kept():
    below = {"a": {"b": 1, "c": [1, 2]}, "d": {"e": 1}}
    assert merged(below, {"a": {"c": [3]}, "d": None}) == {"a": {"b": 1, "c": [3]}, "d": None}
    assert below == {"a": {"b": 1, "c": [1, 2]}, "d": {"e": 1}}


@pytest.mark.parametrize(
    ("target", "result"),
    [
        ("a.b", {"a": {"kept": 1, "b": "x"}}),
        ("a.hosts[1].name", {"a": {"kept": 1, "hosts": [None, {"name": "x"}]}}),
        (r"a.example\.com/name", {"a": {"kept": 1, "example.com/name": "x"}}),
    ],
)
def test_a_target_path_is_written_as_for_helm_set(target, result):
    assert with_value({"a": {"kept": 1}}, target, "x") == result


@pytest.mark.parametrize("target", ["a..b", "a.", "[0]", "a[x]", "a[99999999]", "a." * 99 + "a"])
def test_any_other_target_path_is_refused(target):
    with pytest.raises(Refusal, match="is not a path such as"):
        with_value({}, target, "x")


@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), ("true", True), ("007", "007"), ("12345678", "12345678"), ("a,b={c}", "a,b={c}")],
)
def test_a_single_value_is_never_split_or_rounded(text, value):
    assert (typed(text), type(typed(text))) == (value, type(value))


@pytest.mark.parametrize(
    "data", [b"a: 1\r\nb: x\r\n", b"\xef\xbb\xbfa: 1\nb: x", b"---\na: 1\n---\nb: x\n"]
)
def test_a_file_of_values_reads_the_same_however_it_is_saved(data):
    assert values_in(data) == {"a": 1, "b": "x"}
