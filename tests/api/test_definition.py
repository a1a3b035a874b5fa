"""`@stack`, and the names that `driftmend` exports."""

import subprocess
import sys

import pytest

import driftmend
from driftmend import Resource, Spec, stack
from driftmend.api.errors import InvalidKind
from driftmend.core.objects.identity import Type


class BannerSpec(Spec):
    k8s_copies: int = 1


def banner(site: "Resource[BannerSpec]") -> None:
    """Text for visitors."""


def imported_after(code):
    script = f"{code}\nimport sys\nprint(*{{'pydantic', 'pulumi'}} & sys.modules.keys())"
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_importing_driftmend_costs_neither_pydantic_nor_pulumi():
    assert imported_after("import driftmend") == []


def test_the_public_names_need_no_pulumi():
    assert imported_after("from driftmend import Resource, Spec, stack") == ["pydantic"]


def test_a_misspelt_public_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Stack"):
        _ = driftmend.Stack


def test_a_definition_describes_its_kind():
    children = ["v1/ConfigMap", "networking.k8s.io/v1/Ingress"]
    definition = stack("example.com/v1", "Banner", children=children, scale="k8sCopies")(banner)
    kind = definition.kind
    assert definition.program is banner
    assert kind.type == Type("example.com/v1", "Banner")
    assert kind.children == (Type("v1", "ConfigMap"), Type("networking.k8s.io/v1", "Ingress"))
    assert kind.scale == ("spec", "k8sCopies")
    assert (kind.origin.file, kind.origin.line) == (__file__, banner.__code__.co_firstlineno)
    schema = kind.crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert schema["description"] == "Text for visitors."


@pytest.mark.parametrize(
    ("kind", "plural", "expected"),
    [
        ("Memcached", None, "memcacheds"),
        ("Proxy", None, "proxies"),
        ("Gateway", None, "gateways"),
        ("Ingress", None, "ingresses"),
        ("Index", "indices", "indices"),
    ],
)
def test_the_crd_is_named_for_the_plural(kind, plural, expected):
    crd = stack("example.com/v1", kind, children=[], plural=plural)(banner).kind.crd
    assert crd["metadata"]["name"] == f"{expected}.example.com"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"api_version": "v1"}, "api_version is 'v1'; it must be a group with a dot and a version"),
        ({"api_version": "apps/v1"}, "api_version is 'apps/v1'"),
        ({"api_version": "my.k8s.io/v1"}, "is reserved"),
        ({"api_version": "driftmend.dev/v2", "kind": "GitSync"}, "is built in"),
        ({"kind": "banner"}, "kind is 'banner'; it must be a CamelCase word"),
        ({"plural": "Banners"}, "plural is 'Banners'"),
        ({"short_names": "bn"}, "short_names is 'bn'; it must be a list"),
        ({"children": "v1/Secret"}, "children is 'v1/Secret'; it must be a list"),
        ({"children": ["Secret"]}, "children[0] is 'Secret'; it must be like v1/ConfigMap"),
        ({"children": ["apps/Deployment"]}, "children[0] is 'apps/Deployment'"),
        ({"children": ["core/v1/Secret"]}, "write v1/Secret"),
        ({"children": ["a.b/v1/Job", "a.b/v2/Job"]}, "Job twice"),
        ({"scale": ".spec.size"}, "it must be a path inside the spec"),
        ({"scale": "spec.size"}, "it must be a path inside the spec"),
    ],
)
def test_a_bad_argument_is_named(change, message):
    with pytest.raises(InvalidKind) as raised:
        stack(**{"api_version": "example.com/v1", "kind": "Banner", "children": []} | change)
    assert message in str(raised.value)


def bare(site): ...
def unparameterised(site: Resource): ...
def spec_alone(site: BannerSpec): ...
def no_spec(site: Resource[dict]): ...
def two(site: Resource[BannerSpec], other: int): ...
def forward(site: "Resource[Later]"): ...  # noqa: F821
async def awaited(site: Resource[BannerSpec]): ...


@pytest.mark.parametrize(
    ("program", "message"),
    [
        *((each, "must take one argument") for each in (bare, unparameterised, spec_alone, two)),
        (no_spec, "derives from driftmend.Spec"),
        (forward, "name 'Later' is not defined"),
        (awaited, "without async"),
        (BannerSpec, "plain function"),
    ],
)
def test_a_function_of_the_wrong_shape_is_told_the_right_one(program, message):
    with pytest.raises(InvalidKind, match=message):
        stack("example.com/v1", "Banner", children=[])(program)
