"""The simulated node, seen through the real controllers."""

import pytest

from tests.support.cluster import PAUSED
from tests.support.waiting import eventually


def pod(name, image="web:1", **spec):
    containers = [{"name": "main", "image": image}]
    return {
        "apiVersion": "v1",
        "metadata": {"name": name},
        "spec": {"containers": containers, **spec},
    }


def create_pod(cluster, namespace, manifest):
    eventually(lambda: cluster.get("v1", "serviceaccounts", "default", namespace))
    cluster.create("pods", manifest, namespace)


def status_of(cluster, namespace, name):
    return cluster.get("v1", "pods", name, namespace)["status"]


def wait_until_running(cluster, namespace, name):
    eventually(lambda: status_of(cluster, namespace, name)["phase"] == "Running")


def workload(api_version, **spec):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod("web")["spec"]}
    selector = {"matchLabels": {"app": "web"}}
    return {
        "apiVersion": api_version,
        "metadata": {"name": "web"},
        "spec": {"selector": selector, "template": template, **spec},
    }


def test_a_deployment_rolls_out_and_its_service_gets_endpoints(cluster, namespace):
    cluster.create("deployments", workload("apps/v1", replicas=2), namespace)
    cluster.kubectl("-n", namespace, "expose", "deployment/web", "--port=80")
    cluster.kubectl("-n", namespace, "set", "image", "deployment/web", "main=web:2")
    cluster.kubectl("-n", namespace, "rollout", "status", "deployment/web", "--timeout=60s")

    def two_new_pods_serve():
        pods = cluster.list("v1", "pods", namespace)
        assert [each["spec"]["containers"][0]["image"] for each in pods] == ["web:2", "web:2"]
        endpoints = cluster.get("v1", "endpoints", "web", namespace) or {}
        served = [a["ip"] for s in endpoints.get("subsets", []) for a in s.get("addresses", [])]
        return set(served) == {each["status"]["podIP"] for each in pods}

    eventually(two_new_pods_serve)


def test_a_stateful_set_becomes_ready(cluster, namespace):
    cluster.create("statefulsets", workload("apps/v1", replicas=2), namespace)

    def ready():
        return cluster.get("apps/v1", "statefulsets", "web", namespace)["status"]

    eventually(lambda: ready().get("readyReplicas") == 2)


def test_a_job_completes(cluster, namespace):
    cluster.kubectl("-n", namespace, "create", "job", "once", "--image=task:1")
    cluster.kubectl("-n", namespace, "wait", "job/once", "--for=condition=Complete")
    assert cluster.get("batch/v1", "jobs", "once", namespace)["status"]["succeeded"] == 1


def test_a_missing_image_backs_off_until_it_is_corrected(cluster, namespace):
    create_pod(cluster, namespace, pod("web", "web:missing"))
    [container] = eventually(lambda: status_of(cluster, namespace, "web").get("containerStatuses"))
    assert container["state"]["waiting"] == {
        "reason": "ImagePullBackOff",
        "message": 'Back-off pulling image "web:missing": ErrImagePull: not found (simulated)',
    }
    assert status_of(cluster, namespace, "web")["phase"] == "Pending"

    cluster.kubectl("-n", namespace, "set", "image", "pod/web", "main=web:1")
    cluster.kubectl("-n", namespace, "wait", "pod/web", "--for=condition=Ready")


def test_a_missing_init_image_holds_the_other_containers_back(cluster, namespace):
    inits = [{"name": "first", "image": "setup:1"}, {"name": "second", "image": "setup:missing"}]
    create_pod(cluster, namespace, pod("web", initContainers=inits))
    eventually(lambda: status_of(cluster, namespace, "web").get("containerStatuses"))

    status = status_of(cluster, namespace, "web")
    containers = status["initContainerStatuses"] + status["containerStatuses"]
    reasons = [state["reason"] for each in containers for state in each["state"].values()]
    assert reasons == ["Completed", "ImagePullBackOff", "PodInitializing"]


def test_a_deleted_pod_goes_before_its_grace_period_ends(cluster, namespace):
    create_pod(cluster, namespace, pod("web", terminationGracePeriodSeconds=3600))
    wait_until_running(cluster, namespace, "web")
    cluster.request("DELETE", f"/api/v1/namespaces/{namespace}/pods/web")
    eventually(lambda: cluster.get("v1", "pods", "web", namespace) is None)


def test_pods_in_a_paused_namespace_wait_until_it_is_resumed(cluster, namespace):
    cluster.pause_node(namespace)
    create_pod(cluster, namespace, pod("held"))
    # The node takes Pods in order, so it has seen the first once later ones run.
    elsewhere = cluster.new_namespace()
    for name in ("one", "two"):
        create_pod(cluster, elsewhere, pod(name))
        wait_until_running(cluster, elsewhere, name)
    assert "containerStatuses" not in status_of(cluster, namespace, "held")

    cluster.resume_node(namespace)
    wait_until_running(cluster, namespace, "held")


def claim(name="data", annotations=None, **spec):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    metadata = {"name": name, "annotations": annotations}
    return {"apiVersion": "v1", "metadata": metadata, "spec": size | spec}


def mounting(name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def stored_claim(cluster, namespace, name="data"):
    return cluster.get("v1", "persistentvolumeclaims", name, namespace)


def wait_until_bound(cluster, namespace, name="data"):
    eventually(lambda: stored_claim(cluster, namespace, name)["status"]["phase"] == "Bound")


def test_a_claim_is_bound_grown_and_deleted_with_its_volume(cluster, namespace):
    cluster.create("persistentvolumeclaims", claim(), namespace)
    wait_until_bound(cluster, namespace)
    volume = stored_claim(cluster, namespace)["spec"]["volumeName"]

    path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/data"
    larger = {"storage": "2Gi"}
    assert cluster.request("PATCH", path, {"spec": {"resources": {"requests": larger}}})[0] == 200
    eventually(lambda: stored_claim(cluster, namespace)["status"]["capacity"] == larger)
    assert cluster.get("v1", "persistentvolumes", volume)["spec"]["capacity"] == larger

    cluster.request("DELETE", path)
    eventually(lambda: cluster.get("v1", "persistentvolumes", volume) is None)
    assert stored_claim(cluster, namespace) is None


def test_a_claim_that_waits_for_a_consumer_is_bound_once_a_pod_uses_it(cluster, namespace):
    late = {"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"}
    named = {"apiVersion": "storage.k8s.io/v1", "metadata": {"name": namespace}}
    cluster.create("storageclasses", named | late)
    for name in ("unused", "data"):
        cluster.create("persistentvolumeclaims", claim(name, storageClassName=namespace), namespace)
    create_pod(cluster, namespace, pod("web", volumes=mounting("data")))
    wait_until_running(cluster, namespace, "web")
    assert stored_claim(cluster, namespace)["status"]["phase"] == "Bound"
    assert stored_claim(cluster, namespace, "unused")["status"]["phase"] == "Pending"


def test_a_pod_is_not_scheduled_while_its_claim_is_missing_or_held_back(cluster, namespace):
    def waits_with(text):
        return text in str(status_of(cluster, namespace, "web").get("conditions"))

    create_pod(cluster, namespace, pod("web", volumes=mounting("data")))
    eventually(lambda: waits_with('persistentvolumeclaim "data" not found'))
    cluster.create("persistentvolumeclaims", claim(annotations=PAUSED), namespace)
    cluster.create("persistentvolumeclaims", claim("later"), namespace)
    wait_until_bound(cluster, namespace, "later")
    eventually(lambda: waits_with("unbound immediate PersistentVolumeClaims"))

    path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/data"
    cluster.request("PATCH", path, {"metadata": {"annotations": dict.fromkeys(PAUSED)}})
    wait_until_running(cluster, namespace, "web")


def test_claims_made_from_templates_are_bound(cluster, namespace):
    stateful = workload("apps/v1", volumeClaimTemplates=[claim()])
    scratch = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim()["spec"]}}}
    stateful["spec"]["template"]["spec"]["volumes"] = [scratch]
    cluster.create("statefulsets", stateful, namespace)
    eventually(lambda: cluster.get("v1", "pods", "web-0", namespace))
    wait_until_running(cluster, namespace, "web-0")
    claims = cluster.list("v1", "persistentvolumeclaims", namespace)
    assert [each["status"]["phase"] for each in claims] == ["Bound", "Bound"]


def test_a_load_balancer_gets_an_address_unless_it_is_held_back(cluster, namespace):
    def address(name):
        return cluster.get("v1", "services", name, namespace)["status"]["loadBalancer"]

    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    for metadata in ({"name": "held", "annotations": PAUSED}, {"name": "web"}):
        service = {"apiVersion": "v1", "metadata": metadata, "spec": spec}
        cluster.create("services", service, namespace)
    assert eventually(lambda: address("web"))["ingress"][0]["ip"].startswith("198.1")
    assert address("held") == {}


NAMED = {"name": "settings"}
CREATING = {"reason": "ContainerCreating"}


def config_error(message):
    return {"reason": "CreateContainerConfigError", "message": message}


@pytest.mark.parametrize(
    ("plural", "container", "volume", "waiting"),
    [
        (
            "configmaps",
            {"envFrom": [{"configMapRef": NAMED}]},
            {"emptyDir": {}},
            config_error('configmap "settings" not found'),
        ),
        (
            "secrets",
            {"env": [{"name": "A", "valueFrom": {"secretKeyRef": NAMED | {"key": "a"}}}]},
            {"configMap": {"name": "absent", "optional": True}},
            config_error('secret "settings" not found'),
        ),
        ("secrets", {}, {"secret": {"secretName": "settings"}}, CREATING),
        ("configmaps", {}, {"projected": {"sources": [{"configMap": NAMED}]}}, CREATING),
    ],
)
def test_a_pod_starts_only_once_its_configuration_exists(
    cluster, namespace, plural, container, volume, waiting
):
    manifest = pod("web", volumes=[{"name": "config", **volume}])
    manifest["spec"]["containers"][0] |= container
    create_pod(cluster, namespace, manifest)
    [status] = eventually(lambda: status_of(cluster, namespace, "web").get("containerStatuses"))
    assert status["state"] == {"waiting": waiting}

    settings = {"apiVersion": "v1", "metadata": NAMED, "data": {"a": "MQ=="}}
    cluster.create(plural, settings, namespace)
    wait_until_running(cluster, namespace, "web")
