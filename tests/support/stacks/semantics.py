"""Kinds that use Pulumi's outputs and options."""

import pulumi
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions
from pulumi_kubernetes.apiextensions import CustomResource
from pulumi_kubernetes.core.v1 import ConfigMap

from driftmend import Resource, Spec, stack

GROUP = "trial.example.com/v1"
MODULE = "driftmend.dev/v1alpha1"


class Words(Spec):
    text: str = "one"
    extras: bool = True
    image: str = "web:1"


@stack(GROUP, "Ordered", children=[f"{MODULE}/Module", "v1/ConfigMap"])
def ordered(it: Resource[Words]) -> None:
    web = CustomResource(it.name, MODULE, "Module", spec={"image": it.spec.image})
    ConfigMap("first")
    ConfigMap("after", opts=ResourceOptions(depends_on=[web]))


class Pair(pulumi.ComponentResource):
    def __init__(self, name):
        super().__init__("trial:index:Pair", name)
        inside = ResourceOptions(parent=self)
        self.service = k8s.core.v1.Service(name, spec={"ports": [{"port": 80}]}, opts=inside)
        self.anchor = ConfigMap("anchor", opts=inside)


@stack(GROUP, "Wired", children=["v1/Service", "v1/ConfigMap"])
def wired(it: Resource[Words]) -> None:
    pair = Pair(it.name)
    address, uid = pair.service.spec.cluster_ip, pair.anchor.metadata.uid
    both = pulumi.Output.all(address, uid).apply(" ".join)
    ConfigMap("wiring", data={"both": both})
    pulumi.export("address", address)
    pulumi.export("password", pulumi.Output.secret("hunter2"))
    pulumi.export("nested", {"port": pair.service.spec.ports[0].port, "nothing": None, "half": 0.5})
    if it.spec.extras:
        pulumi.export("extra", [it.spec.text])


@stack(GROUP, "Keeper", children=["v1/ConfigMap"])
def keeper(it: Resource[Words]) -> None:
    ConfigMap("plain")
    if it.spec.extras:
        ConfigMap("extra")
        ConfigMap("protected", opts=ResourceOptions(protect=True))
        ConfigMap("retained", opts=ResourceOptions(retain_on_delete=True))


@stack(GROUP, "Optioned", children=["v1/ConfigMap"])
def optioned(it: Resource[Words]) -> None:
    data = {"seed": it.spec.text, "text": it.spec.text, "image": it.spec.image}
    ConfigMap("ignoring", data=data, opts=ResourceOptions(ignore_changes=["data.seed"]))
    ConfigMap("replacing", data=data, opts=ResourceOptions(replace_on_changes=["data.text"]))


@stack(GROUP, "Endless", children=[f"{GROUP}/Endless"])
def endless(it: Resource[Words]) -> None:
    CustomResource(f"{it.name}x", GROUP, "Endless", spec={})
