"""The sentences that users read about a resource, and what a program is given."""

# ruff: noqa: E501  (a table reads best with one case a line)

import copy
import enum

import pytest
from pydantic import ConfigDict, Field, SecretStr, field_validator, model_validator

from driftmend import Resource, Spec
from driftmend.api.admission import FREE_FORM, faults_in
from driftmend.api.errors import InvalidResource
from tests.support.served import define, manifest


class Mode(enum.Enum):
    FAST = "fast"
    SAFE = "safe"


class Route(Spec):
    host_name: str
    port: int | str = 80

    @field_validator("host_name")
    @classmethod
    def not_local(cls, host):
        if host == "localhost":
            raise ValueError("visitors cannot\nreach localhost")
        return host


class SiteSpec(Spec):
    model_config = ConfigDict(strict=True)

    size: int = Field(1, ge=1, le=3)
    mode: Mode = Mode.SAFE
    title: str | None = Field(None, max_length=5)
    token: SecretStr | None = Field(None, min_length=8)
    routes: list[Route] = Field(default_factory=list)

    @model_validator(mode="after")
    def fast_needs_company(self):
        if self.mode is Mode.FAST and self.size == 1:
            raise ValueError("size is 1; it must be more in fast mode")
        return self


SITE = define(SiteSpec)


@pytest.mark.parametrize(
    ("spec", "path", "sentence"),
    [
        ({"size": 5}, ["size"], "spec.size is 5; it must be from 1 to 3"),
        ({"size": "2"}, ["size"], 'spec.size is "2"; it must be an integer'),
        ({"size": True}, ["size"], "spec.size is true; it must be an integer"),
        ({"sise": 2}, ["sise"], "spec.sise is not a field; did you mean size?"),
        ({"x": 2}, ["x"], "spec.x is not a field; the fields are size, mode, title, token, routes"),
        ({"mode": "slow"}, ["mode"], 'spec.mode is "slow"; it must be one of "fast", "safe"'),
        ({"title": 1.5}, ["title"], "spec.title is 1.5; it must be a string, so put it in quotes"),
        ({"title": "a\nlong"}, ["title"], 'spec.title is not valid; it must have at most 5 characters'),
        ({"token": "hunter2"}, ["token"], "spec.token is not valid; it must have at least 8 characters"),
        ({"routes": [None]}, ["routes", 0], "spec.routes[0] is null; it must be an object"),
        ({"routes": [{}]}, ["routes", 0, "hostName"], "spec.routes[0].hostName is missing; it is required"),
        ({"routes": [{"host_name": "a"}]}, ["routes", 0, "host_name"], "spec.routes[0].host_name is not a field; did you mean hostName?"),
        ({"routes": [{"hostName": "localhost"}]}, ["routes", 0, "hostName"], "spec.routes[0].hostName: visitors cannot reach localhost"),
        ({"mode": "fast"}, ["size"], "spec.size is 1; it must be more in fast mode"),
        ([1], [], "spec is a list of 1; it must be an object"),
    ],
)  # fmt: skip
def test_a_fault_has_its_path_and_one_sentence(spec, path, sentence):
    assert SITE.validate(manifest(spec)) == [(("spec", *path), sentence)]


def test_faults_outside_the_spec_are_found_too():
    metadata = {"name": "a", "lables": {}, "annotations": {"a.b/c": 1}}
    assert [sentence for _, sentence in SITE.validate({"metadata": metadata, "sepc": {}})] == [
        "sepc is not a field; did you mean spec?",
        "metadata.lables is not a field; did you mean labels?",
        'metadata.annotations["a.b/c"] is 1; it must be a string, so put it in quotes',
    ]


@pytest.mark.parametrize("spec", [..., None, {}, {"size": None, "title": None, "routes": None}])
def test_what_is_absent_or_null_takes_its_default(spec):
    assert SITE.resource(manifest(spec)).spec.model_dump() == SiteSpec().model_dump()


def test_a_program_gets_the_typed_resource_and_the_manifest_is_untouched():
    metadata = {"name": "a", "namespace": "shop", "labels": {"x": "y"}, "annotations": None}
    body = {
        "metadata": {**metadata, "uid": "1", "managedFields": [{}]},
        "spec": {"size": 2.0, "mode": "fast", "routes": [{"hostName": "a.example", "port": "81"}]},
        "status": {"anything": 1},
    }
    before = copy.deepcopy(body)
    spec = SiteSpec(size=2, mode=Mode.FAST, routes=[Route(host_name="a.example", port="81")])
    assert SITE.resource(body) == Resource("a", "shop", spec, labels={"x": "y"})
    assert body == before


def test_an_invalid_resource_raises_all_its_faults():
    body = manifest({"size": 0, "sise": 1})
    with pytest.raises(InvalidResource, match=r"from 1 to 3; spec\.sise is not") as raised:
        SITE.resource(body)
    assert raised.value.faults == SITE.validate(body)


def test_maps_in_a_free_form_list_may_hold_anything():
    references = [{"kind": "WebApp", "more": [{"deep": None}]}]
    assert list(faults_in({FREE_FORM: True}, references, ("metadata", "ownerReferences"))) == []
