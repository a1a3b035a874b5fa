import json

import pytest
from pydantic import Field, SecretStr, create_model

from driftmend import Spec
from driftmend.api.structural import spec_schema
from driftmend.install.schema_change import conflicts


def model(**fields):
    return create_model("Fields", __base__=Spec, **fields)


def verdict(old, new, spec, **metadata):
    stored = {"apiVersion": "a.b/v1", "kind": "A", "metadata": metadata, "spec": spec}
    return conflicts(stored, spec_schema(model(**old), None), spec_schema(model(**new), None))


DROPPED = "has a value, which would be dropped"
AB, A = model(a=(int, 1), b=(int, 2)), model(a=(int, 1))


@pytest.mark.parametrize(
    ("old", "new", "spec", "expected"),
    [
        ({"x": int}, {"y": (int, 0)}, {"x": 0}, [f"spec.x {DROPPED}"]),
        ({"x": (int, 1)}, {}, {"x": 2}, [f"spec.x {DROPPED}"]),
        ({"x": (int, 1)}, {}, {"x": 1}, []),
        ({"x": (AB, AB())}, {}, {"x": {"a": 1, "b": 2}}, []),
        ({"x": (int | None, None)}, {}, {"x": None}, []),
        ({"x": list[AB]}, {"x": list[A]}, {"x": [{"b": 2}, {"b": 3}]}, [f"spec.x[1].b {DROPPED}"]),
        (
            {"x": dict[str, AB]},
            {"x": dict[str, A]},
            {"x": {"k": {"b": 3}}},
            [f"spec.x.k.b {DROPPED}"],
        ),
        ({"x": dict}, {"x": A}, {"x": {"a": 5, "z": 1}}, [f"spec.x.z {DROPPED}"]),
        ({"x": A}, {"x": dict}, {"x": {"a": 5}}, []),
        ({}, {"x": int}, {}, ["spec.x is missing; it is required"]),
        ({}, {"x": (int, 3)}, {}, []),
        ({"x": (int | None, None)}, {"x": int}, {"x": None}, ["spec.x is missing; it is required"]),
        ({"x": str}, {"x": int}, {"x": "3"}, ['spec.x is "3"; it must be an integer']),
        ({"x": int}, {"x": int | str}, {"x": 3}, []),
        (
            {"x": (int, 1)},
            {"x": (int, Field(2, ge=2))},
            {"x": 1},
            ["spec.x is 1; it must be at least 2 (the old default)"],
        ),
        ({"x": (int, Field(le=1))}, {"x": (int, Field(le=1)), "y": (int, 0)}, {"x": 5}, []),
        ({"x": SecretStr}, {"x": int}, {"x": "hunter2"}, ["spec.x would not be valid"]),
    ],
)
def test_only_what_is_lost_or_newly_invalid_is_harm(old, new, spec, expected):
    assert verdict(old, new, spec) == expected


def test_a_default_that_kubectl_apply_stated_is_data():
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": {"x": 1}})}
    assert verdict({"x": (int, 1)}, {}, {"x": 1}, annotations=applied) == [f"spec.x {DROPPED}"]


def test_a_last_applied_configuration_of_any_depth_is_read():
    text = f'{{"deep": {"[" * 5000}{"]" * 5000}, "spec": {{"x": 1}}}}'
    applied = {"kubectl.kubernetes.io/last-applied-configuration": text}
    assert verdict({"x": (int, 1)}, {}, {"x": 1}, annotations=applied) == [f"spec.x {DROPPED}"]
