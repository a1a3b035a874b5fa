"""A real ValidatingAdmissionPolicy for one test's namespace, or a webhook before 1.30."""

from collections.abc import Iterator
from contextlib import contextmanager

from tests.support.access import Objects
from tests.support.manifests import Object, manifest
from tests.support.webhook import refusing

_API = "admissionregistration.k8s.io/v1"
_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"


@contextmanager
def denying(here: Objects, operation: str, plural: str, validation: Object) -> Iterator[None]:
    """For a core kind. The server takes a moment to enforce it, which the caller must wait for."""
    name = here.namespace
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": [plural]}
    rule["operations"] = [operation]
    if here.cluster.request("GET", f"/apis/{_API}/validatingadmissionpolicies")[0] == 404:
        with refusing(here, rule, f"!({validation['expression']})", validation.get("message", "")):
            yield
        return
    constraints = {
        "resourceRules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
    }
    specs = {
        _POLICY: {"matchConstraints": constraints, "validations": [validation]},
        _BINDING: {"policyName": name, "validationActions": ["Deny"]},
    }
    for kind, spec in specs.items():
        here.create(manifest(_API, kind, name, None, spec=spec))
    yield
    for kind in specs:
        here.delete(f"{_API}/{kind}", name)
