import re
from datetime import datetime

import pytest
from pydantic import Field, create_model

from driftmend import Resource, Spec, condition, stack
from driftmend.api.errors import InvalidKind
from driftmend.core.problems import DriftmendError
from driftmend.install import base, daemon, rbac


class Fields(Spec):
    size: int = 1


class Status(Spec):
    host: str
    default: list[int] = Field([1], json_schema_extra={"x-kubernetes-validations": [{"rule": "a"}]})
    since: datetime | None = None


def defined(status=Status, kind="Thing", **arguments):
    def program(it: Resource[Fields]): ...

    program.__annotations__["return"] = status
    return stack("test.example/v2", kind, **{"children": []} | arguments)(program).kind


def test_the_status_is_typed_and_demands_nothing():
    for version in defined(also_served=["v1"]).crd["spec"]["versions"]:
        status = version["schema"]["openAPIV3Schema"]["properties"]["status"]
        assert "required" not in status
        assert status["properties"]["host"] == {"type": "string"}
        assert status["properties"]["default"] == {"type": "array", "items": {"type": "integer"}}
        assert version["storage"] == (version["name"] == "v2")


def test_a_column_has_the_type_of_its_field():
    columns = {
        "Host": "status.host",
        "Size": ".spec.size",
        "Since": "status.since",
        "Up": 'status.conditions[?(@.type=="Up")].status',
        "Team": r"metadata.labels.example\.com/team",
        "Out": "status.outputs.anything",
    }
    listed = defined(columns=columns).crd["spec"]["versions"][0]["additionalPrinterColumns"]
    assert [each["name"] for each in listed] == [*columns, "Ready", "Reason", "Age"]
    assert [each["type"] for each in listed[:4]] == ["string", "integer", "date", "string"]
    assert listed[0]["jsonPath"] == ".status.host"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"columns": {"Host": "status.hots"}}, "status.hots is not a field; did you mean host"),
        ({"columns": {"Host": "status host"}}, "is not a path"),
        ({"columns": {"ready": "status.host"}}, "a column ready already"),
        ({"columns": ["status.host"]}, "columns must be like"),
        ({"scope": "cluster"}, "Namespaced or Cluster"),
        ({"reads": "v1/ConfigMap"}, "must be a list"),
        ({"reads": ["ConfigMap"]}, "like v1/ConfigMap"),
        ({"binds": ["*"]}, "the name of a ClusterRole"),
        ({"also_served": ["v2"]}, "repeats a version"),
        ({"also_served": ["test.example/v1"]}, "a version such as"),
        ({"status": create_model("S", __base__=Spec, conditions=(str, ""))}, r"use condition\(\)"),
        ({"status": create_model("S", __base__=Spec, revision=(str, ""))}, "another name"),
    ],
)
def test_an_argument_that_makes_no_kind_is_named(arguments, words):
    with pytest.raises(InvalidKind, match=words):
        defined(**arguments)


def test_a_condition_outside_a_stack_is_refused():
    with pytest.raises(DriftmendError, match="only inside the function under @stack"):
        condition("Done", True)


def test_the_role_reads_and_binds_only_what_is_declared():
    crds = base.crds([defined(reads=["v1/ConfigMap", "v1/Node"], binds=["view"])])
    rules = rbac.daemon_rbac(crds, {})[1]["rules"]
    granted = {
        (r, *rule["verbs"]): rule.get("resourceNames") for rule in rules for r in rule["resources"]
    }
    assert granted["clusterroles", "bind"] == ["view"]
    assert {("configmaps", "get", "list", "watch"), ("nodes", "get", "list", "watch")} <= set(
        granted
    )
    assert "nodes" not in str(rbac.namespaced_rbac(crds, "shop"))


def test_editors_cannot_grant_themselves_a_role_through_any_kind():
    binding = ["rbac.authorization.k8s.io/v1/RoleBinding"]
    kinds = [
        defined(kind="Plain"),
        defined(kind="Wide", scope="Cluster"),
        defined(kind="Granter", children=binding, binds=["admin"]),
        defined(kind="Borrower", children=binding),
        defined(kind="Outer", children=["test.example/v2/Granter"]),
    ]
    listed = (role["metadata"] for role in daemon.roles(base.crds(kinds), {}))
    open_to_editors = [its["name"] for its in listed if re.search("to-(edit|admin)", str(its))]
    assert [name for name in open_to_editors if "test.example" in name] == [
        "driftmend:plains.test.example:admin",
        "driftmend:plains.test.example:editor",
    ]


def test_install_warns_of_a_binding_that_the_role_would_not_allow():
    bindings = ["rbac.authorization.k8s.io/v1/RoleBinding"]
    (warning,) = rbac.escalation_warnings([defined(children=bindings)])
    assert "binds=[...]" in warning
    assert not list(rbac.escalation_warnings([defined(children=bindings, binds=["view"])]))
