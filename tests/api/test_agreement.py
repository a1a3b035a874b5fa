"""For random spec models, the real API server and `validate` give the same verdict and defaults."""

import enum
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from ipaddress import IPv6Address
from random import Random
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import ConfigDict, Field, TypeAdapter, create_model

from driftmend import Spec
from driftmend.api.admission import with_defaults
from tests.support.served import define, manifest, serve

MODELS = 16
VALUES = 25
JUNK = [None, None, True, 0, -1, 2.0, 2.5, 2**40, "", "3", "true", [], [None], {}, {"x": None}]


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Open(Spec):
    model_config = ConfigDict(extra="allow")
    size: int = 1


class Named(Spec):
    name: str
    weight: int = 1


@dataclass
class Shape:
    annotation: Any
    good: Callable[[Random], Any]
    near: Callable[[Random], Any]
    """Values that are mostly right, and often wrong in one place."""


def leaf(annotation, good, bad=()):
    junk = JUNK
    if annotation in (date, datetime, UUID, IPv6Address):
        # A slip in the server lets any list pass for a string that has a format.
        junk = [each for each in JUNK if not isinstance(each, list)]

    def near(rng):
        return rng.choice([*bad, *bad, *junk] if rng.random() < 0.15 else good)

    return Shape(annotation, lambda rng: rng.choice(good), near)


KEYED = Field(json_schema_extra={"x-kubernetes-list-map-keys": ["name"]})
LEAVES = [
    leaf(bool, [True, False]),
    leaf(int, [0, -7, 2**40]),
    leaf(str, ["", "text", "é"]),
    leaf(float, [1.5, 2, -0.25]),
    leaf(int | float, [1, 1.5]),
    leaf(Annotated[int, Field(ge=1, le=3)], [1, 3], [0, 4]),
    leaf(Annotated[int, Field(gt=0, lt=9, multiple_of=2)], [2, 8], [0, 3, 10]),
    leaf(Annotated[float, Field(gt=0, le=0.5)], [0.5, 0.001], [0, 0.51]),
    leaf(Annotated[str, Field(min_length=1, max_length=2)], ["a", "éé", "😀😀"], ["", "abc"]),
    leaf(Annotated[str, Field(pattern=r"^\d+\w$")], ["1a", "22"], ["a", "٣a", "1é", "1a\n"]),
    leaf(Annotated[str, Field(pattern=r"[\d.]b\b")], ["1b", "a.b c"], ["b", "1bc"]),
    leaf(Colour, ["red", "green"], ["RED"]),
    leaf(Literal["only"], ["only"], ["other"]),
    leaf(Literal[1, 2], [1, 2], [3, "1", True]),
    leaf(int | str, [8080, "http", "80"]),
    leaf(Literal["a.b"] | Annotated[int, Field(ge=1)], ["a.b", 1], ["axb", 0]),
    leaf(date, ["2030-01-31"], ["2030-02-31", "1893456000"]),
    leaf(datetime, ["2030-01-31T12:00:00Z"], ["2030-01-31", "2030-01-31T12:00:00"]),
    leaf(UUID, ["123e4567-e89b-12d3-a456-426614174000"], ["123e4567"]),
    leaf(IPv6Address, ["::1"], ["fe80::1%eth0", "127.0.0.1"]),
    leaf(Any, [1, "a", {"a": [1]}, [True]]),
    leaf(dict[str, Any], [{}, {"snake_case": {"a": 1}}], [{"a": None}]),
    leaf(Open, [{}, {"size": 2, "other": [1]}], [{"size": "2"}]),
    leaf(set[str], [[], ["a", "b"]], [["a", "a"]]),
    leaf(Annotated[list[int], Field(min_length=1, max_length=2)], [[1], [1, 1]], [[], [1, 2, 3]]),
    leaf(Annotated[dict[str, int], Field(max_length=1)], [{}, {"a": 1}], [{"a": 1, "b": 2}]),
    leaf(Annotated[list[Named], KEYED], [[{"name": "a"}, {"name": "b"}]], [[{"name": "a"}] * 2]),
    leaf(list[int | None], [[1, None]], [["1"]]),
]


def shape(rng, leaves, depth):
    pick = rng.random() if depth else 1
    if pick < 0.2:
        return model(rng, leaves, depth - 1)
    if pick > 0.4:
        return next(leaves)
    inner = shape(rng, leaves, depth - 1)
    if pick < 0.3:
        return Shape(
            list[inner.annotation],
            lambda rng: [inner.good(rng) for _ in range(rng.randrange(3))],
            lambda rng: [inner.near(rng) for _ in range(rng.randrange(3))],
        )
    return Shape(
        dict[str, inner.annotation],
        lambda rng: {key: inner.good(rng) for key in rng.sample(["a", "b.c"], rng.randrange(3))},
        lambda rng: {key: inner.near(rng) for key in rng.sample(["a", "b.c"], rng.randrange(3))},
    )


def model(rng, leaves, depth):
    fields, shapes, required = {}, {}, set()
    for name in ["one", "two", "three", "four"][: rng.randint(2, 4)]:
        inner = shapes[f"field{name.title()}"] = shape(rng, leaves, depth)
        mode = rng.choice(["required", "default", "none", "nullable"])
        default = TypeAdapter(inner.annotation).validate_python(inner.good(rng))
        has_choices = inner.annotation in (Colour, Literal["only"], Literal[1, 2])
        if mode == "required":
            required.add(f"field{name.title()}")
            fields[f"field_{name}"] = (inner.annotation, ...)
        elif mode == "default" or has_choices:
            fields[f"field_{name}"] = (inner.annotation, default)
        else:
            fields[f"field_{name}"] = (inner.annotation | None, None if mode == "none" else default)

    def good(rng):
        return {k: s.good(rng) for k, s in shapes.items() if k in required or rng.random() < 0.6}

    def near(rng):
        odds = {key: 0.95 if key in required else 0.7 for key in shapes}
        value = {key: each.near(rng) for key, each in shapes.items() if rng.random() < odds[key]}
        slip = rng.random()
        if slip < 0.04:
            value["field_one"] = shapes["fieldOne"].good(rng)
        elif slip < 0.15:
            value[rng.choice(list(shapes))] = None
        return value

    return Shape(create_model(f"Model{rng.getrandbits(32)}", __base__=Spec, **fields), good, near)


def disagreements(cluster, seed):
    rng = Random(seed)
    leaves = itertools.cycle(LEAVES)
    shapes = [model(rng, leaves, 2) for _ in range(MODELS)]
    definitions = [define(each.annotation) for each in shapes]
    found, verdicts = [], Counter()
    with serve(cluster, *definitions) as served:
        for each, definition, kind in zip(shapes, definitions, served, strict=True):
            for spec in [..., None, *(each.near(rng) for _ in range(VALUES))]:
                faults = definition.validate(manifest(spec))
                status, answer = kind.apply(manifest(spec))
                verdicts[status == 201] += 1
                if (status == 201) == bool(faults):
                    found.append((spec, faults, answer.get("message")))
                elif not faults:
                    stored = with_defaults(definition.schema, {} if spec in (..., None) else spec)
                    if answer["spec"] != stored:
                        found.append((spec, stored, answer["spec"]))
    assert min(verdicts[True], verdicts[False]) > verdicts.total() / 5, verdicts
    return found


def test_the_server_accepts_generated_crds_and_agrees_on_generated_values(cluster):
    assert disagreements(cluster, seed=1) == []
