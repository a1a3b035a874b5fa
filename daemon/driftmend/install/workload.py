"""The pods that run driftmend, and what surrounds them."""

from driftmend.core.objects.identity import SYSTEM_NAMESPACE, Json, Type
from driftmend.install.parts import LABEL, NAME, part

DEPLOYMENT = Type("apps/v1", "Deployment")
CRON_JOB = Type("batch/v1", "CronJob")
SERVICE = Type("v1", "Service")
DISRUPTION_BUDGET = Type("policy/v1", "PodDisruptionBudget")
NETWORK_POLICY = Type("networking.k8s.io/v1", "NetworkPolicy")

_USER = 65532
"""As in the Dockerfile."""
_PORTS = {"http": 8080, "webhooks": 9292}
_FOLDERS = {"cache": "/var/cache/driftmend", "tmp": "/tmp"}


def labels(component: str) -> dict[str, str]:
    return {LABEL: NAME, "app.kubernetes.io/component": component}


def daemon(image: str, confined_to: str | None = None) -> list[Json]:
    namespace, selector = confined_to or SYSTEM_NAMESPACE, {"matchLabels": labels("daemon")}
    template = _pod("daemon", _daemon_container(image, confined=confined_to is not None))
    template["spec"]["topologySpreadConstraints"] = [
        {
            "topologyKey": "kubernetes.io/hostname",
            "maxSkew": 1,
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": selector,
        }
    ]
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    ports = [{"name": name, "port": port, "targetPort": name} for name, port in _PORTS.items()]
    # An API outage makes both pods unready, and that must not block a node's drain.
    budget = {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    ingress = [_ingress_rule("http", "metrics"), _ingress_rule("webhooks", "webhooks")]
    specs: dict[Type, Json] = {
        NETWORK_POLICY: {"podSelector": selector, "policyTypes": ["Ingress"], "ingress": ingress},
        SERVICE: {"selector": labels("daemon"), "ports": ports},
        DISRUPTION_BUDGET: {"selector": selector, **budget},
        DEPLOYMENT: {
            "replicas": 2,
            "selector": selector,
            "strategy": strategy,
            "template": template,
        },
    }
    return [part(kind, NAME, namespace, spec=spec) for kind, spec in specs.items()]


def cron_job(image: str) -> Json:
    template = _pod("sync", _container(image, "sync"))
    template["spec"]["restartPolicy"] = "Never"
    # A sync has retried by itself, and the next one is near.
    job = {"backoffLimit": 0, "activeDeadlineSeconds": 1800, "template": template}
    spec = {
        "schedule": "*/5 * * * *",
        "concurrencyPolicy": "Forbid",
        "startingDeadlineSeconds": 240,
        "jobTemplate": {"spec": job},
    }
    return part(CRON_JOB, NAME, SYSTEM_NAMESPACE, spec=spec)


def _daemon_container(image: str, *, confined: bool) -> Json:
    container = _container(
        image,
        "run",
        f"--listen=0.0.0.0:{_PORTS['http']}",
        f"--webhook-listen=0.0.0.0:{_PORTS['webhooks']}",
    )
    if confined:
        own = {"fieldRef": {"fieldPath": "metadata.namespace"}}
        container["env"].append({"name": "DRIFTMEND_WATCH_NAMESPACE", "valueFrom": own})
    return container | {
        "ports": [{"name": name, "containerPort": port} for name, port in _PORTS.items()],
        "startupProbe": _probe("/healthz", period=2, failures=90),
        "livenessProbe": _probe("/healthz", period=20, failures=3),
        "readinessProbe": _probe("/readyz", period=5, failures=3),
    }


def _container(image: str, *args: str) -> Json:
    return {
        "name": NAME,
        "image": image,
        "args": list(args),
        "env": [{"name": "DRIFTMEND_LOG_FORMAT", "value": "json"}],
        # No limit on CPU: a throttled leader could miss the renewal of its Lease.
        "resources": {"requests": {"cpu": "100m", "memory": "384Mi"}, "limits": {"memory": "2Gi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in _FOLDERS.items()],
    }


def _pod(component: str, container: Json) -> Json:
    spec = {
        "serviceAccountName": NAME,
        # The Service's links would be variables named DRIFTMEND_*, which are read as flags.
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 30,
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [{"name": name, "emptyDir": {}} for name in _FOLDERS],
    }
    return {"metadata": {"labels": labels(component)}, "spec": spec}


def _probe(path: str, *, period: int, failures: int) -> Json:
    return {
        "httpGet": {"path": path, "port": "http"},
        "periodSeconds": period,
        "timeoutSeconds": min(period, 5),
        "failureThreshold": failures,
    }


def _ingress_rule(port: str, label: str) -> Json:
    return {
        "from": [{"namespaceSelector": {"matchLabels": {label: "enabled"}}}],
        "ports": [{"port": _PORTS[port], "protocol": "TCP"}],
    }
