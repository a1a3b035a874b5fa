"""What types become in a CRD, and what the real API server makes of it."""

# ruff: noqa: E501  (a table reads best with one case a line)

import enum
import re
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import AfterValidator, ConfigDict, Field, SecretStr, create_model

from driftmend import Spec
from driftmend.api.errors import InvalidKind
from tests.support.served import define, manifest, serve

FREE_FORM = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


class Tier(enum.StrEnum):
    """How much it matters."""

    GOLD = "gold"
    TIN = "tin"


class Range(Spec):
    model_config = ConfigDict(
        json_schema_extra={
            "x-kubernetes-validations": [{"rule": "self.low <= self.high", "message": "inverted"}]
        }
    )
    low: int = 1
    high: int = 3


class Named(Spec):
    name: str
    note: str | None = None


class Tree(Spec):
    branches: list["Tree"] = Field(default_factory=list)


class Workers(Spec):
    count: int = 2


def holding(annotation, default=...):
    return create_model("Holder", __base__=Spec, some_field=(annotation, default))


def extra(**keywords):
    return Field(json_schema_extra={key.replace("_", "-"): v for key, v in keywords.items()})


EXPRESSIBLE = [
    (int, Field(3, description="How many."), {"type": "integer", "default": 3, "description": "How many."}),
    (float, Field(gt=0, le=1), {"type": "number", "minimum": 0, "exclusiveMinimum": True, "maximum": 1}),
    (Annotated[int, AfterValidator(abs), Field(ge=1)], ..., {"type": "integer", "minimum": 1}),
    (str | None, None, {"type": "string", "nullable": True}),
    (Tier, Tier.TIN, {"type": "string", "enum": ["gold", "tin"], "default": "tin", "description": "How much it matters."}),
    (Literal["a"] | Literal["b"] | None, None, {"type": "string", "enum": ["a", "b"]}),
    (int | str, ..., {"x-kubernetes-int-or-string": True}),
    (Literal[0, "all"], ..., {"x-kubernetes-int-or-string": True, "enum": [0, "all"]}),
    (dict[str, Any], ..., FREE_FORM),
    (dict[str, bool], ..., {"type": "object", "additionalProperties": {"type": "boolean"}}),
    (tuple[str, ...], ("a",), {"type": "array", "items": {"type": "string"}, "default": ["a"]}),
    (set[int], {2, 1}, {"type": "array", "items": {"type": "integer"}, "default": [1, 2], "x-kubernetes-list-type": "set"}),
    (SecretStr, SecretStr("hunter2"), {"type": "string", "format": "password"}),
    (Workers, Field(default_factory=Workers), {"type": "object", "default": {}, "properties": {"count": {"type": "integer", "default": 2}}}),
]  # fmt: skip


@pytest.mark.parametrize(("annotation", "default", "expected"), EXPRESSIBLE)
def test_a_type_becomes_its_schema(annotation, default, expected):
    assert define(holding(annotation, default)).schema["properties"] == {"someField": expected}


def test_a_secret_inside_a_default_reaches_the_program_but_not_the_crd():
    login = holding(SecretStr)
    definition = define(holding(list[login], [login(some_field="hunter2")]))
    assert "default" not in definition.schema["properties"]["someField"]
    (only,) = definition.resource(manifest()).spec.some_field
    assert only.some_field.get_secret_value() == "hunter2"


def test_the_server_accepts_each_of_those_schemas(cluster):
    fields = {f"field_{n}": (each[0], each[1]) for n, each in enumerate(EXPRESSIBLE)}
    with serve(cluster, define(create_model("All", __base__=Spec, **fields))) as (kind,):
        assert cluster.request("GET", kind.url)[1]["items"] == []


@pytest.mark.parametrize(
    ("annotation", "default", "cause"),
    [
        (Callable[[], int], ..., "no form in JSON"),
        (Decimal, ..., "union of number and string"),
        (Named | Workers, ..., "union of objects"),
        (list[str] | str, ..., "union of array and string"),
        (tuple[int, str], ..., "tuple of fixed length"),
        (int | str, Field(ge=1), "put its limit on one type"),
        (int | str, Field(max_length=1), "put its limit on one type"),
        (Tree, ..., "Tree contains itself"),
        (frozenset[Named], ..., "a set can hold only"),
        (None, ..., "only be None"),
        (Tier | None, Tier.TIN, "null cannot be one of its choices"),
        (int, Field(0, ge=1), "the default is 0; it must be at least 1"),
        (uuid.UUID, Field(default_factory=uuid.uuid4), "differs each time"),
        (str, Field(pattern=re.compile("(?=a)")), "Go's syntax"),
        (str, Field(pattern=r"\u0041"), "Go's syntax"),
        (str, Field(pattern="a{1001}"), "Go's syntax"),
        (str, Field(pattern=re.compile("a", re.IGNORECASE)), "compiled with flags"),
        (int, extra(x_kubernetes_validation=[]), "no schema keyword x-kubernetes-validation"),
        (int, extra(x_kubernetes_validations="self > 0"), "must be a list"),
        (int, extra(x_kubernetes_validations=["self > 0"]), "must be a list"),
        (list[Named], extra(x_kubernetes_list_map_keys=["nmae"]), "its key nmae"),
        (list[Named], extra(x_kubernetes_list_map_keys=["note"]), "its key note"),
        (list[Named], extra(x_kubernetes_list_type="map"), "need each other"),
    ],
)
def test_what_a_crd_cannot_hold_is_refused_by_the_fields_name(annotation, default, cause):
    outer = create_model("Outer", __base__=Spec, parts=(list[holding(annotation, default)], ...))
    with pytest.raises(InvalidKind) as raised:
        define(outer)
    assert str(raised.value).startswith("Sample: spec.parts[*].someField")
    assert cause in str(raised.value)


def test_the_server_enforces_the_rules_of_both_a_model_and_its_field(cluster):
    narrow = [{"rule": "self.high - self.low < 5", "message": "too wide"}]
    field = Field(Range(), json_schema_extra={"x-kubernetes-validations": narrow})
    with serve(cluster, define(holding(Range, field))) as (kind,):
        assert kind.apply(manifest())[1]["spec"] == {"someField": {"low": 1, "high": 3}}
        assert "inverted" in kind.apply(manifest({"someField": {"low": 4}}))[1]["message"]
        assert "too wide" in kind.apply(manifest({"someField": {"high": 9}}))[1]["message"]


def test_a_rule_that_an_empty_spec_breaks_does_not_spoil_the_crd(cluster):
    class Either(Spec):
        model_config = ConfigDict(
            json_schema_extra={"x-kubernetes-validations": [{"rule": "has(self.a) != has(self.b)"}]}
        )
        a: int | None = None
        b: int | None = None

    definition = define(Either)
    with serve(cluster, definition) as (kind,):
        assert kind.apply(manifest({"a": 1, "b": None}))[0] == 201
        assert kind.apply(manifest())[0] == 422
    assert [path for path, _ in definition.validate(manifest())] == [("spec",)]


def test_scale_works_on_a_resource_that_leaves_out_the_whole_path(cluster):
    definition = define(holding(Workers | None, None), scale="someField.count")
    with serve(cluster, definition) as (kind,):
        _, made = kind.apply(manifest(), dry_run=False)
        status, scale = cluster.request("GET", f"{kind.url}/sample/scale")
        for count in (-1, 2**31):
            body = manifest({"someField": {"count": count}}, "other")
            assert kind.apply(body)[0] == 422
            assert definition.validate(body)
    assert (status, scale["spec"]) == (200, {"replicas": 2})
    assert definition.resource(manifest()).spec.some_field.count == 2
    assert made["status"] == {"observedGeneration": -1}


@pytest.mark.parametrize(
    ("model", "scale", "message"),
    [
        (holding(int), "some_field", "spec.some_field, which is not a field; the fields are someField"),
        (holding(str), "someField", "spec.someField, which is not an integer"),
        (holding(int | None, None), "someField", "give it a default or require it"),
        (holding(int, -1), "someField", "the default is -1; it must be at least 0"),
        (holding(holding(int) | None, None), "someField.someField", "spec.someField to be there"),
    ],
)  # fmt: skip
def test_a_scale_path_that_could_not_work_is_refused(model, scale, message):
    with pytest.raises(InvalidKind, match=message):
        define(model, scale=scale)


def test_kubectl_shows_the_status_under_the_category_and_the_short_name(cluster):
    ready = {
        "type": "Ready",
        "status": "False",
        "reason": "RollingOut",
        "message": "",
        "lastTransitionTime": "2030-01-01T00:00:00Z",
        "observedGeneration": 1,
    }
    status = {
        "observedGeneration": 1,
        "conditions": [ready],
        "replicas": 2,
        "readyReplicas": 1,
        "selector": "a=b",
        "outputs": {"any": {"thing": [1]}},
        "lastCheckedTime": "2030-01-01T00:00:00Z",
    }
    with serve(cluster, define(Workers, scale="count", short_names=["smp"])) as (kind,):
        kind.apply(manifest(), dry_run=False)
        _, stored = cluster.request("PATCH", f"{kind.url}/sample/status", {"status": status})
        twice = {"status": {"conditions": [ready, ready]}}
        assert cluster.request("PATCH", f"{kind.url}/sample/status", twice)[0] == 422
        (listed, *_) = sorted(
            cluster.request("GET", f"/apis/{kind.api_version}")[1]["resources"],
            key=lambda resource: resource["name"],
        )
        table = cluster.kubectl("get", f"smp.{kind.api_version.split('/')[0]}").stdout
    assert stored["status"] == status
    assert listed["categories"] == ["driftmend"]
    heading, row = (line.split() for line in table.splitlines())
    assert heading == ["NAME", "DESIRED", "READY-PODS", "READY", "REASON", "AGE"]
    assert row[:-1] == ["sample", "2", "1", "False", "RollingOut"]
