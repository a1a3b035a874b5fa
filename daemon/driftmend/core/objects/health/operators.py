"""Kinds of popular operators, where the general rule would misread what their API documents.

Each of these kinds always gets a status, so one that has none is not healthy yet.
"""

from collections.abc import Callable
from dataclasses import replace

from driftmend.core.objects.health.general import (
    by_conditions,
    by_convention,
    by_part,
    by_parts,
    says_failure,
    told_by_phase,
    worst,
)
from driftmend.core.objects.health.verdict import (
    HEALTHY,
    UNREPORTED,
    UNSEEN,
    Failure,
    Health,
    condition,
    conditions_in,
    failure_in,
    generation_of,
    is_set,
    is_stale,
    is_unseen,
    troubled,
)
from driftmend.core.objects.identity import GroupKind, Json
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig, dig_as

Rule = Callable[[Json], Health]


def _needs(*names: str) -> Rule:
    """The general rule, and these conditions must be there."""

    def rule(manifest: Json) -> Health:
        health = by_convention(manifest)
        is_whole = all(condition(manifest, name) for name in names)
        return Health(waiting=UNREPORTED) if health.ready and not is_whole else health

    return rule


_ready = _needs("Ready")


def _certificate(manifest: Json) -> Health:
    """While it is issued, Ready says what was wrong with the old one. Issuing says how it went."""
    health, issuing = _ready(manifest), condition(manifest, "Issuing")
    if is_stale(issuing, manifest):
        return health
    if is_set(issuing, "False") and issuing.get("reason") == "Failed":
        return troubled(failure_in(issuing, "Failed"), issuing)
    return Health(waiting=health.waiting) if is_set(issuing) else health


def _external_secret(manifest: Json) -> Health:
    """It names the generation of its last success, as in `3-<hash>`."""
    health = _ready(manifest)
    synced = dig_as(str, manifest, "status", "syncedResourceVersion").partition("-")[0]
    follows_spec = dig(manifest, "spec", "refreshPolicy") in ("Periodic", "OnChange", None)
    is_once = dig(manifest, "spec", "refreshInterval") in ("0", "0s", "0m", "0h")
    is_once |= not follows_spec or dig(manifest, "spec", "target", "immutable") is True
    is_behind = synced.isdecimal() and synced != str(generation_of(manifest))
    return Health(waiting=UNSEEN) if health.ready and is_behind and not is_once else health


def _cluster_external_secret(manifest: Json) -> Health:
    """Older versions keep earlier conditions in the list, and tell by the last."""
    last = next(reversed(conditions_in(manifest.get("status"))), {})
    if last.get("type") in ("PartiallyReady", "NotReady") and is_set(last):
        return troubled(failure_in(last, last["type"]), last)
    return HEALTHY if last.get("type") == "Ready" and is_set(last) else _ready(manifest)


def _gateway(manifest: Json) -> Health:
    listeners = by_parts(manifest, "listener", "name")
    return worst([_needs("Accepted", "Programmed")(manifest), *listeners])


def _route(manifest: Json) -> Health:
    """Each Gateway that it names answers for itself. Answers about an older spec may linger."""
    answers: dict[tuple[str, str], list[Json]] = {
        _parent(each): [] for each in dig_as(list, manifest, "spec", "parentRefs")
    }
    for part in dig_as(list, manifest, "status", "parents"):
        stated, parent = conditions_in(part), _parent(dig(part, "parentRef"))
        if parent in answers and not all(is_stale(found, manifest) for found in stated):
            answers[parent].append(part)
    verdicts = []
    for (kind, name), parts in answers.items():
        verdicts += [by_part(manifest, part, f"{kind} {name}") for part in parts]
        if not parts and kind == "Gateway":  # a service mesh need not write a status
            verdicts.append(Health(waiting=f"Gateway {name} has not accepted it yet"))
    return worst(verdicts)


def _parent(reference: object) -> tuple[str, str]:
    return dig_as(str, reference, "kind") or "Gateway", dig_as(str, reference, "name")


def _scaled(manifest: Json) -> Health:
    """Active=False only means that there is no load."""
    if is_set(condition(manifest, "Paused")):
        return HEALTHY
    if is_set(fallback := condition(manifest, "Fallback")):
        return troubled(failure_in(fallback, "Fallback"), fallback)
    return _ready(manifest)


def _rollout(manifest: Json) -> Health:
    """Its phase sums up its conditions, and Degraded follows a deadline of its own or an abort."""
    phase = dig_as(str, manifest, "status", "phase")
    if not phase or is_unseen(manifest):
        return _needs("Available")(manifest)
    said, available = told_by_phase(manifest, phase), is_set(condition(manifest, "Available"))
    referenced = annotation(manifest, "rollout.argoproj.io/workload-generation")
    if referenced and referenced != dig(manifest, "status", "workloadObservedGeneration"):
        return Health(available, UNSEEN)
    if phase == "Degraded":
        return Health(available, failure=said)
    return HEALTHY if phase == "Healthy" else Health(available, str(said))


def _analysis(manifest: Json) -> Health:
    if not (phase := dig_as(str, manifest, "status", "phase")):
        return Health(waiting=UNREPORTED)
    said = told_by_phase(manifest, phase)
    if phase in ("Failed", "Error"):
        return Health(failure=said)
    return HEALTHY if phase == "Successful" else Health(waiting=str(said))


def _postgres(manifest: Json) -> Health:
    """Its phase is a sentence. Ready is False during any switchover, and while it hibernates."""
    if is_set(condition(manifest, "cnpg.io/hibernation")):
        return HEALTHY
    if not (phase := dig_as(str, manifest, "status", "phase")):
        return Health(waiting=UNREPORTED)
    if phase == "Cluster in healthy state":
        return worst(by_conditions(conditions_in(manifest["status"]), manifest))
    said = told_by_phase(manifest, phase, "ClusterIsNotReady")
    is_failing = says_failure(phase) and phase != "Failing over"
    return troubled(said) if is_failing else Health(waiting=str(said))


def _applied(manifest: Json) -> Health:
    """CloudNativePG records a generation only once it has succeeded with it."""
    applied = dig(manifest, "status", "applied")
    if applied is False:
        return troubled(failure_in(manifest["status"], "NotApplied"))
    return by_convention(manifest) if applied else Health(waiting=UNREPORTED)


def _kafka(manifest: Json) -> Health:
    if is_set(condition(manifest, "ReconciliationPaused")):
        return Health(waiting="its reconciliation is paused")
    return HEALTHY if is_set(condition(manifest, "Unmanaged")) else _ready(manifest)


def _elastic(manifest: Json) -> Health:
    """Yellow lacks a replica, as Elasticsearch on one node always does, or some of its pods."""
    colour, phase = (dig_as(str, manifest, "status", name) for name in ("health", "phase"))
    if is_unseen(manifest):
        return Health(waiting=UNSEEN)
    if phase in ("Invalid", "Stalled"):
        return Health(failure=Failure(phase, f"its phase is {phase}"))
    if colour == "red":
        return replace(troubled(Failure("Unhealthy", "its health is red")), available=False)
    if phase not in ("", "Ready"):
        return Health(waiting=f"its phase is {phase}")
    if colour == "green" or (colour == "yellow" and phase):
        return HEALTHY
    return Health(waiting=f"its health is {colour}" if colour else UNREPORTED)


_GATEWAY_API = "gateway.networking.k8s.io"
_TABLE: list[tuple[str, str, Rule]] = [
    ("cert-manager.io", "Certificate", _certificate),
    ("cert-manager.io", "Issuer ClusterIssuer CertificateRequest", _ready),
    ("external-secrets.io", "ExternalSecret", _external_secret),
    ("external-secrets.io", "ClusterExternalSecret", _cluster_external_secret),
    ("external-secrets.io", "PushSecret SecretStore ClusterSecretStore", _ready),
    ("bitnami.com", "SealedSecret", _needs("Synced")),
    (_GATEWAY_API, "GatewayClass", _needs("Accepted")),
    (_GATEWAY_API, "Gateway", _gateway),
    (_GATEWAY_API, "HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute", _route),
    ("keda.sh", "ScaledObject ScaledJob", _scaled),
    ("argoproj.io", "Rollout", _rollout),
    ("argoproj.io", "AnalysisRun Experiment", _analysis),
    ("postgresql.cnpg.io", "Cluster", _postgres),
    ("postgresql.cnpg.io", "Database Publication Subscription", _applied),
    ("kafka.strimzi.io", "Kafka KafkaTopic KafkaUser KafkaBridge", _kafka),
    ("kafka.strimzi.io", "KafkaConnect KafkaConnector KafkaMirrorMaker2", _kafka),
    ("elasticsearch.k8s.elastic.co", "Elasticsearch", _elastic),
    ("kibana.k8s.elastic.co", "Kibana", _elastic),
    ("apm.k8s.elastic.co", "ApmServer", _elastic),
    ("beat.k8s.elastic.co", "Beat", _elastic),
    ("agent.k8s.elastic.co", "Agent", _elastic),
    ("logstash.k8s.elastic.co", "Logstash", _elastic),
    ("monitoring.coreos.com", "Prometheus PrometheusAgent", _needs("Available")),
    ("monitoring.coreos.com", "Alertmanager ThanosRuler", _needs("Available")),
    # These have a status only behind a feature gate, so none is waited for.
    ("monitoring.coreos.com", "ServiceMonitor PodMonitor Probe PrometheusRule", by_convention),
]
OPERATORS = {
    GroupKind(group, kind): rule for group, kinds, rule in _TABLE for kind in kinds.split()
}
