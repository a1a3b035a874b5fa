"""Kinds with what the bundled ones lack: secrets, outputs, options, components, nested owners."""

import hashlib

import pulumi
import pulumi_kubernetes as k8s
from pydantic import Field

from driftmend import Resource, Spec, stack

BUILT_IN = "planted-" + "in-the-stack"


class SiteSpec(Spec):
    password: str
    pin: str
    text: str = "hello"
    cache_size: int = 1


class Pages(pulumi.ComponentResource):
    def __init__(self) -> None:
        super().__init__("test:index:Pages", "pages")


@stack(
    "test.example.com/v1",
    "Site",
    children=["v1/Secret", "v1/ConfigMap", "cache.example.com/v1alpha1/Memcached"],
)
def site(site: Resource[SiteSpec]) -> None:
    spec = site.spec
    login = k8s.core.v1.Secret(
        "login",
        metadata={"name": f"{site.name}-login"},
        string_data={"url": f"db://app:{spec.password}@db", "fixed": BUILT_IN},
    )
    page = k8s.core.v1.ConfigMap(
        "page",
        metadata={"name": f"{site.name}-page"},
        data={
            "index.html": spec.text,
            "login": login.metadata.name,
            "pin": pulumi.Output.secret(spec.pin).apply(
                lambda pin: hashlib.sha256(pin.encode()).hexdigest()
            ),
        },
        opts=pulumi.ResourceOptions(parent=Pages(), ignore_changes=["data.other"]),
    )
    k8s.apiextensions.CustomResource(
        f"{site.name}-cache",
        api_version="cache.example.com/v1alpha1",
        kind="Memcached",
        spec={"size": spec.cache_size},
    )
    pulumi.export("page", page.metadata.name)


class LockerSpec(Spec):
    code: str = Field(pattern="^[0-9]{10}$")


@stack("test.example.com/v1", "Locker", children=["v1/Secret"])
def locker(locker: Resource[LockerSpec]) -> None:
    k8s.core.v1.Secret(locker.name, string_data={"code": locker.spec.code})
