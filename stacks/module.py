"""Module: one container as a Deployment, with a Service if it has ports.

Any change to the pod template that this file renders restarts the pods of every Module.
"""

import inspect
import re
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Literal, Self

import pulumi_kubernetes as k8s
from _common import Resources, label_value, service_name
from pydantic import AfterValidator, ConfigDict, Field, model_validator

from driftmend import Resource, Spec, stack

Json = dict[str, Any]

SELECTOR_LABEL = "driftmend.dev/module"
PORT_NAME = "^([0-9]+-)*[0-9]*[a-z][a-z0-9]*(-[a-z0-9]+)*$"
ACRONYMS = {word.lower(): word for word in ("API", "ID", "IO", "URI", "UUID", "WWNs")}


@cache
def fields_of(shape: str) -> dict[str, str | None]:
    """The fields of a Kubernetes type as the SDK knows them, each with the type inside it."""
    args = getattr(k8s.core.v1, f"{shape}Args", None) or getattr(k8s.meta.v1, f"{shape}Args")
    fields = {}
    for name, parameter in inspect.signature(args).parameters.items():
        first, *rest = name.split("_")
        inner = re.search(r"(\w+)Args\b", str(parameter.annotation))
        key = first + "".join(ACRONYMS.get(word, word.title()) for word in rest)
        fields[key] = inner[1] if inner else None
    return fields


def checked(value: Any, *shapes: str, path: str = "") -> Any:
    """A part of a Pod without its nulls and empty lists. Refuses a field that no shape has."""
    if isinstance(value, list):
        return [checked(item, *shapes, path=f"{path}[{n}]") for n, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    fields = {key: inner for shape in shapes for key, inner in fields_of(shape).items()}
    part = {}
    for key, item in value.items():
        here = f"{path}.{key}".removeprefix(".")
        if key not in fields:
            hint = "".join(f"; did you mean {each}?" for each in get_close_matches(key, fields, 1))
            raise ValueError(f"{here} is not a field{hint}")
        if item is not None and item != []:
            inner = fields[key]
            part[key] = checked(item, inner, path=here) if inner else item
    return part


def shaped_as(*shapes: str) -> AfterValidator:
    return AfterValidator(lambda value: checked(value, *shapes))


def without_selector(labels: dict[str, str]) -> dict[str, str]:
    if SELECTOR_LABEL in labels:
        raise ValueError(f"{SELECTOR_LABEL} is the selector, and cannot be set")
    return labels


def rule(cel: str, message: str) -> Json:
    """A check that the API server makes. Each has a validator beside it, for manifests in Git."""
    return {"x-kubernetes-validations": [{"rule": cel, "message": message}]}


class Port(Spec):
    name: str | None = Field(
        None, max_length=15, pattern=PORT_NAME, description="Its name, also in the Service."
    )
    container_port: int = Field(ge=1, le=65535, description="Its number, also in the Service.")
    protocol: Literal["TCP", "UDP", "SCTP"] = Field("TCP", description="The port's protocol.")

    @property
    def service_port_name(self) -> str:
        return self.name or f"{self.protocol.lower()}-{self.container_port}"


class HealthCheck(Spec):
    path: str = Field(pattern="^/", description="A path that answers GET with 200 to 399.")
    port: int | Annotated[str, Field(max_length=15)] = Field(
        description="The name or the number of one of the TCP ports."
    )


class EnvVar(Spec):
    name: str = Field(min_length=1, description="The variable's name.")
    value: str | None = Field(None, description="Its value; $(NAME) stands for an earlier one.")
    value_from: Annotated[Json, shaped_as("EnvVarSource")] | None = Field(
        None, description="Where its value comes from, such as a secretKeyRef, as in a Pod."
    )


class SecretName(Spec):
    name: str = Field(min_length=1, description="A Secret in the Module's namespace.")


class WorkerSettings(Spec):
    replicas: int = Field(default=1, ge=0, description="How many pods run.")
    resources: Resources | None = Field(
        default=None, description="The container's requests and limits."
    )
    node_selector: dict[str, str] | None = Field(
        default=None, description="Labels that a node must have."
    )
    tolerations: list[Annotated[Json, shaped_as("Toleration")]] | None = Field(
        default=None, description="The taints that the pods tolerate, as in a Pod."
    )


class ModuleSpec(Spec):
    """The container that you want, and how to run it."""

    model_config = ConfigDict(
        json_schema_extra=rule(
            "!has(self.healthCheck) || has(self.ports) && self.ports.exists(p, p.protocol == 'TCP'"
            " && (self.healthCheck.port == p.containerPort"
            " || has(p.name) && self.healthCheck.port == p.name))",
            "healthCheck.port must be the name or the number of one of the TCP ports",
        )
    )

    image: str = Field(pattern=r"^\S+$", description="The container's image.")
    command: list[str] | None = Field(None, description="Replaces the image's entrypoint.")
    args: list[str] | None = Field(None, description="Replaces the image's arguments.")
    ports: list[Port] | None = Field(
        None,
        max_length=100,
        description="The ports that the container listens on. The Service has the same.",
        json_schema_extra={
            "x-kubernetes-list-map-keys": ["containerPort", "protocol"],
            **rule(
                "self.all(p, !has(p.name) || self.exists_one(q, has(q.name) && q.name == p.name))",
                "two ports have the same name",
            ),
        },
    )
    health_check: HealthCheck | None = Field(
        None, description="The HTTP request for the startup, readiness and liveness probes."
    )
    env: list[EnvVar] | None = Field(None, description="Environment variables, as in a Pod.")
    env_from: list[Annotated[Json, shaped_as("EnvFromSource")]] | None = Field(
        None, description="ConfigMaps and Secrets to take variables from, as in a Pod."
    )
    volumes: list[Annotated[Json, shaped_as("Volume")]] | None = Field(
        None, description="Volumes of any type, as in a Pod."
    )
    volume_mounts: list[Annotated[Json, shaped_as("VolumeMount")]] | None = Field(
        None, description="Where the container mounts the volumes, as in a Pod."
    )
    service_account_name: str | None = Field(None, description="The pods' ServiceAccount.")
    image_pull_secrets: list[SecretName] | None = Field(
        None, description="Secrets with the credentials for pulling the image."
    )
    security_context: Annotated[Json, shaped_as("PodSecurityContext", "SecurityContext")] | None = (
        Field(None, description="The fields of a Pod's securityContext and of a container's.")
    )
    pod_labels: Annotated[dict[str, str], AfterValidator(without_selector)] | None = Field(
        None,
        description="More labels for the pods.",
        json_schema_extra=rule(
            f"!('{SELECTOR_LABEL}' in self)", f"{SELECTOR_LABEL} is the selector, and cannot be set"
        ),
    )
    pod_annotations: dict[str, str] | None = Field(None, description="Annotations for the pods.")
    worker_settings: WorkerSettings = Field(
        default_factory=WorkerSettings,
        description="How many pods run, how large and where.",
    )

    @model_validator(mode="after")
    def ports_are_unambiguous(self) -> Self:
        ports = self.ports or []
        names = [port.service_port_name for port in ports]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two ports are named {twice[0]}")
        tcp = [port for port in ports if port.protocol == "TCP"]
        check = self.health_check
        if check and not any(check.port in (port.name, port.container_port) for port in tcp):
            known = ", ".join(str(port.name or port.container_port) for port in tcp) or "none"
            raise ValueError(
                f"healthCheck.port is {check.port}; it must be one of the TCP ports ({known})"
            )
        return self


@stack(
    "driftmend.dev/v1alpha1",
    "Module",
    children=["apps/v1/Deployment", "v1/Service"],
    scale="workerSettings.replicas",
)
def module(app: Resource[ModuleSpec]) -> None:
    """One container as a Deployment, with a Service if it has ports."""
    spec = app.spec
    selector = {SELECTOR_LABEL: label_value(app.name)}
    labels = {
        **selector,
        "app.kubernetes.io/name": label_value(app.name),
        # Not the bare name, or a Helm release of that name would select these pods.
        "app.kubernetes.io/instance": label_value(f"module-{app.name}"),
        "app.kubernetes.io/managed-by": "driftmend",
    }
    pod_metadata = present(
        labels=labels | (spec.pod_labels or {}), annotations=spec.pod_annotations
    )
    k8s.apps.v1.Deployment(
        app.name,
        metadata={"labels": labels},
        spec={
            "replicas": spec.worker_settings.replicas,
            "selector": {"match_labels": selector},
            "template": {"metadata": pod_metadata, "spec": pod(spec)},
        },
    )
    if spec.ports:
        k8s.core.v1.Service(
            service_name(app.name),
            metadata={"labels": labels},
            spec={
                "selector": selector,
                "ports": [
                    {
                        "name": port.service_port_name,
                        "port": port.container_port,
                        "target_port": port.container_port,
                        "protocol": port.protocol,
                    }
                    for port in spec.ports
                ],
            },
        )


def pod(spec: ModuleSpec) -> Any:
    given = spec.model_dump(by_alias=True, exclude_none=True)
    workers = given["workerSettings"]
    security = spec.security_context or {}
    of_pod = fields_of("PodSecurityContext")
    container = present(
        name="app",
        image=spec.image,
        command=spec.command,
        args=spec.args,
        ports=given.get("ports"),
        env=[present(**variable) for variable in given.get("env", [])],
        envFrom=spec.env_from,
        volumeMounts=spec.volume_mounts,
        resources=present(**workers.get("resources", {})),
        securityContext={key: value for key, value in security.items() if key not in of_pod},
        **(probes(spec.health_check) if spec.health_check else {}),
    )
    return present(
        containers=[container],
        volumes=spec.volumes,
        serviceAccountName=spec.service_account_name,
        imagePullSecrets=given.get("imagePullSecrets"),
        securityContext={key: value for key, value in security.items() if key in of_pod},
        nodeSelector=workers.get("nodeSelector"),
        tolerations=spec.worker_settings.tolerations,
    )


def probes(check: HealthCheck) -> Json:
    probe = {"httpGet": {"path": check.path, "port": check.port}, "timeoutSeconds": 3}
    return {
        "startupProbe": {**probe, "periodSeconds": 2, "failureThreshold": 150},
        "readinessProbe": {**probe, "periodSeconds": 5, "failureThreshold": 3},
        # Slower than readiness, so that an overloaded pod is relieved before it is restarted.
        "livenessProbe": {**probe, "periodSeconds": 10, "failureThreshold": 6},
    }


def present(**fields: Any) -> Any:
    """The fields that are not empty. The API server would not store the others."""
    return {key: value for key, value in fields.items() if value}
