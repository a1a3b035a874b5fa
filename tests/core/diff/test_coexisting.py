"""What is left to other controllers, and what other tools' annotations mean."""

import base64

import pytest

from driftmend.core.diff.compare import compare
from driftmend.core.diff.options import Effect, asking_for, check_options
from driftmend.core.diff.other_tools import helm_release
from driftmend.core.diff.pull_secrets import record_pull_secrets
from driftmend.core.objects.managed import field_of, tree_of
from driftmend.core.objects.paths import dig
from driftmend.core.render.normalize import FieldError
from tests.support.manifests import manifest

FLUX = "kustomize.toolkit.fluxcd.io"
SYNC = "argocd.argoproj.io/sync-options"
HASH = "rollouts-pod-template-hash"
PEM = base64.b64encode(b"-----BEGIN CERTIFICATE-----\n").decode()


def setting(name, value, section="annotations"):
    return {"metadata": {section: {name: value}}}


def held(live, manager, *path):
    entry = {"manager": manager, "operation": "Apply", "fieldsV1": tree_of([field_of(*path)])}
    return live | {"metadata": live["metadata"] | {"managedFields": [entry]}}


def compared(intent, live):
    return compare(intent, live, replicas=("spec", "replicas"), autoscaled=False, adopting=False)


@pytest.mark.parametrize(
    ("name", "value", "effect"),
    [
        (f"{FLUX}/ssa", "ifnotpresent", Effect.CREATE_ONLY),
        (f"{FLUX}/ssa", "Override", None),
        (f"{FLUX}/reconcile", "Disabled", Effect.SKIP),
        (f"{FLUX}/prune", "disabled", None),
        (f"{FLUX}/name", "anything", None),
        (SYNC, " Replace=true , Force=true,", Effect.REPLACE),
        (SYNC, "Replace=true,ServerSideApply=true,SkipDryRunOnMissingResource=true", None),
        (SYNC, "Prune=confirm,Delete=false,PruneLast=true,PrunePropagationPolicy=orphan", None),
        ("argocd.argoproj.io/compare-options", "IgnoreExtraneous,ServerSideDiff=true", None),
        (SYNC, "prune = False", None),
        ("argocd.argoproj.io/refresh", "hard", None),
        ("helm.sh/resource-policy", "keep", None),
    ],
)
def test_a_known_option_has_its_effect_and_no_other(name, value, effect):
    check_options(setting(name, value))
    found = [each for each in Effect if asking_for(each, setting(name, value))]
    assert found == ([effect] if effect else [])


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        (f"{FLUX}/reconcile", "disable", "write disabled"),
        (f"{FLUX}/reconcil", "disabled", f"write {FLUX}/reconcile"),
        (SYNC, "Validate=false,Prune=flase", "write Prune=false"),
        (SYNC, "force=true", "write Force=true"),
        (SYNC, "Teleport", "; remove it"),
        ("helm.toolkit.fluxcd.io/driftDetection", "disabled", "driftmend.dev/ignore"),
    ],
)
def test_any_other_is_refused_by_name(name, value, advice):
    with pytest.raises(FieldError) as refusal:
        check_options(setting(name, value))
    assert name in str(refusal.value)
    assert advice in str(refusal.value)


def test_argo_cd_reads_no_label():
    assert asking_for(Effect.REPLACE, setting(SYNC, "Force=true", "labels")) is None


def test_a_release_name_that_helm_would_refuse_gets_into_no_command():
    names = {"meta.helm.sh/release-name": "a; reboot", "meta.helm.sh/release-namespace": "b"}
    assert helm_release({"metadata": {"annotations": names}}) is None


@pytest.mark.parametrize(
    ("committed", "sent"), [("", "live"), ("Cg==", "live"), (None, "live"), (PEM, PEM)]
)
def test_an_api_service_keeps_its_bundle_unless_git_has_a_certificate(committed, sent):
    def service(bundle):
        spec = {"caBundle": bundle}
        return manifest("apiregistration.k8s.io/v1", "APIService", "v1.a", None, spec=spec)

    assert compared(service(committed), service("live")).sent == service(sent)


def test_each_subset_of_a_destination_rule_keeps_its_own_hash():
    def rule(*subsets):
        spec = {"subsets": [{"name": name, "labels": labels} for name, labels in subsets]}
        return manifest("networking.istio.io/v1", "DestinationRule", "a", None, spec=spec)

    live = rule(("stable", {HASH: "1"}), ("canary", {HASH: "2"}))
    sent = compared(rule(("canary", {"a": "b"}), ("stable", {})), live).sent
    assert sent == rule(("canary", {"a": "b", HASH: "2"}), ("stable", {HASH: "1"}))


@pytest.mark.parametrize(
    ("wanted", "manager", "phase", "sent"),
    [
        ("1Gi", "driftmend", "Bound", "10Gi"),
        ("5Gi", "resizer", "Bound", "10Gi"),
        ("5Gi", "driftmend", "Bound", "5Gi"),  # an expansion that failed is taken back
        ("11G", "resizer", "Bound", "11G"),
        ("1Gi", "driftmend", "Pending", "1Gi"),
    ],
)
def test_a_claim_is_never_asked_to_shrink_below_what_it_has(wanted, manager, phase, sent):
    def claim(size, **more):
        spec = {"resources": {"requests": {"storage": size}}}
        return manifest("v1", "PersistentVolumeClaim", "a", None, spec=spec, **more)

    path = ("spec", "resources", "requests", "storage")
    live = claim("10Gi", status={"phase": phase, "capacity": {"storage": "2Gi"}})
    assert dig(compared(claim(wanted), held(live, manager, *path)).sent, *path) == sent


def test_an_account_of_an_older_release_is_not_written_for_the_record_alone():
    def account():
        return manifest("v1", "ServiceAccount", "a", None, imagePullSecrets=[{"name": "x"}])

    intent = account()
    record_pull_secrets(intent)
    sent = compared(intent, held(account(), "driftmend", "imagePullSecrets")).sent
    assert sent["metadata"]["annotations"] == {}
