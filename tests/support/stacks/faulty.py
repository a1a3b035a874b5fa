"""A kind that goes wrong in the way that its spec asks for."""

import os
import sys
import time
from pathlib import Path

import pulumi_kubernetes as k8s
from pydantic import field_validator

from driftmend import Resource, Spec, stack


class FaultySpec(Spec):
    fault: str = "none"
    flag: str = ""
    even: int = 0

    @field_validator("even")
    @classmethod
    def is_even(cls, value: int) -> int:
        if value % 2:
            raise ValueError("it must be even")
        return value


@stack(
    "trial.example.com/v1",
    "Faulty",
    children=["v1/ConfigMap", "rbac.authorization.k8s.io/v1/ClusterRole"],
)
def faulty(it: Resource[FaultySpec]) -> None:
    k8s.core.v1.ConfigMap(it.name, data={"fault": it.spec.fault, "even": str(it.spec.even)})
    match it.spec.fault:
        case "raise":
            raise KeyError("colour")
        case "exit":
            sys.exit(3)
        case "abort":
            os.abort()
        case "elsewhere":
            k8s.core.v1.ConfigMap("stray", metadata={"namespace": "default"})
        case "cluster":
            k8s.rbac.v1.ClusterRole("stray")
        case "undeclared":
            k8s.core.v1.Secret("stray")
        case "hang":
            Path(it.spec.flag).write_text(str(os.getpid()))
            time.sleep(1000)
    k8s.core.v1.ConfigMap(f"{it.name}-last")
