import pytest

from driftmend.core.plan.order import next_wave
from driftmend.core.plan.plan import Op
from tests.support.manifests import manifest
from tests.support.pure import step

WAVES = [
    ["v1/Namespace", "apiextensions.k8s.io/v1/CustomResourceDefinition"],
    [
        *("v1/ConfigMap", "v1/Secret", "v1/ServiceAccount", "v1/ResourceQuota", "v1/LimitRange"),
        *("networking.k8s.io/v1/IngressClass", "networking.k8s.io/v1/NetworkPolicy"),
        *("rbac.authorization.k8s.io/v1/Role", "rbac.authorization.k8s.io/v1/ClusterRole"),
        "scheduling.k8s.io/v1/PriorityClass",
        "node.k8s.io/v1/RuntimeClass",
        "storage.k8s.io/v1/StorageClass",
    ],
    ["rbac.authorization.k8s.io/v1/RoleBinding", "rbac.authorization.k8s.io/v1/ClusterRoleBinding"],
    ["v1/Service"],
    [
        "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration",
        "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration",
        "apiregistration.k8s.io/v1/APIService",
    ],
]


def step_of(op, kind):
    return step(op, manifest(*kind.rsplit("/", 1), "x", None))


@pytest.mark.parametrize("op", [Op.CREATE, Op.DELETE])
def test_a_custom_kind_with_a_built_in_name_is_ordinary(op):
    waves = [[step_of(op, kind) for kind in wave] for wave in WAVES]
    waves[3] += [step_of(op, f"example.com/v1/{s.key.kind}") for wave in waves for s in wave]
    left = [each for wave in waves for each in wave]
    for wave in reversed(waves) if op is Op.DELETE else waves:
        assert next_wave(left) == wave
        left = [each for each in left if each not in wave]
