"""What a running daemon shows on each commit."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.access import SYSTEM
from tests.support.controlling import (
    ALWAYS_CLOSED,
    NEVER,
    annotate,
    fetch_now,
    sibling,
    store_secret,
)
from tests.support.forges import TOKEN, mock_forge
from tests.support.manifests import MISSING_IMAGE, deployment, manifest, module, service
from tests.support.settling import assert_silent
from tests.support.shipped import ACCOUNT, allow, bind, may
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")


def counted(daemon, result):
    families = text_string_to_metric_families(daemon.get("/metrics")[1])
    (ours,) = (each for each in families if each.name == "driftmend_commit_statuses")
    return next(each.value for each in ours.samples if each.labels == {"result": result})


def test_a_good_commit_turns_green_and_a_bad_image_red_with_the_cause(hosted, here, daemon):
    here.cluster.pause_node(here.namespace)
    good = hosted.push({"web.yaml": module("web")})
    hosted.until(good, "pending", "Rolling out")
    here.cluster.resume_node(here.namespace)
    cluster_id = here.get("Namespace", "kube-system")["metadata"]["uid"][:8]
    assert hosted.until(good, "success")["context"] == f"driftmend/{here.namespace}/{cluster_id}"

    bad = hosted.push({"web.yaml": module("web", image=MISSING_IMAGE)})
    said = hosted.until(bad, "failure")["description"]
    assert re.match(rf"Pod {here.namespace}/web-\S+ cannot pull the image {MISSING_IMAGE}", said)

    unreadable = hosted.push({"web.yaml": module("web"), "more.yaml": "kind: ["})
    hosted.until(unreadable, "failure", "It has an invalid manifest: more.yaml:")
    fixed = hosted.push({"more.yaml": None})
    hosted.until(fixed, "success")
    hosted.until_recorded()
    assert_silent(daemon, hosted.sync)
    assert hosted.states(good) == ["pending", "success"]
    assert hosted.states(bad) in (["pending", "failure"], ["failure"])
    assert hosted.states(unreadable) == ["failure"]


def test_a_held_commit_says_why_and_a_superseded_one_is_closed(hosted, sync):
    first = hosted.push({"web.yaml": service("a")})
    hosted.until(first, "success")
    sync.configure(windows=ALWAYS_CLOSED)
    second = hosted.push({"web.yaml": service("b")})
    hosted.until(second, "pending", "window")

    annotate(sync.system, "GitSync", sync.name, suspend="incident")
    sync.configure(windows=None)
    third = hosted.push({"web.yaml": service("c")})
    hosted.until(third, "pending", "is suspended (incident)")
    hosted.until(second, "error", f"Superseded by {third[:12]}")

    annotate(sync.system, "GitSync", sync.name, suspend=None)
    hosted.until(third, "success")
    annotate(sync.system, "GitSync", sync.name, hold=first)
    hosted.until(third, "pending", f"held at commit {first[:12]}")
    assert hosted.states(first) in (["pending", "success"], ["success"])


def test_red_turns_green_when_it_recovers_and_shows_no_secret(hosted, sync, here):
    variables = store_secret(sync.system, f"{sync.name}-vars", {"IMAGE": b"s3cret/web:missing"})
    store_secret(sync.system, variables["name"], {"PART": b"simulated"})  # the node's answer has it
    revision = hosted.push(
        {"web.yaml": deployment("web", container={"image": "${IMAGE}"})},
        substituteFrom=[variables | {"kind": "Secret"}],
    )
    hosted.until(revision, "failure", "cannot pull the image [secret]: not found ([secret])")
    assert "s3cret" not in str(sync.status["commitStatuses"])
    store_secret(sync.system, variables["name"], {"IMAGE": b"s3cret/web:1"})
    hosted.until(revision, "success")
    assert "s3cret" not in str(hosted.gitea.statuses(sync.name, revision))


def test_a_missing_secret_or_a_bad_token_is_told_and_fails_nothing(hosted, sync, daemon):
    def warnings():
        events = sync.system.events(sync.name)
        return [each["message"] for each in events if each["reason"] == "CommitStatusFailed"]

    failed, name = counted(daemon, "failed"), f"{sync.name}-late"
    forge = hosted.forge | {"secretRef": {"name": name}}
    revision = hosted.push({"web.yaml": service("web")}, commitStatus=forge)
    sync.until()
    missing = f"Secret {SYSTEM}/{name}, named in spec.commitStatus.secretRef, does not exist"
    eventually(lambda: hosted.error == missing)

    store_secret(sync.system, name, {"token": b"wr0ng-t0ken"})
    fetch_now(sync)
    eventually(lambda: "answered 401" in hosted.error)
    refused = hosted.error
    assert fetch_now(sync)["Ready"]["status"] == "True"

    store_secret(sync.system, name, {"token": hosted.gitea.token.encode()})
    hosted.until(revision, "success")
    hosted.until_recorded()
    assert sorted(warnings()) == [missing, refused]
    assert daemon.log("cannot post a commit status", cause=refused)
    assert counted(daemon, "failed") >= failed + 2
    assert "wr0ng-t0ken" not in daemon.text + refused

    sync.configure(commitStatus=None)
    eventually(lambda: not {"commitStatuses", "commitStatusDelivery"} & sync.status.keys())


def test_a_tenant_reads_its_token_as_its_own_account(hosted, here, cluster):
    def status():
        return here.get("GitSync", "own").get("status", {})

    bind(cluster, here.namespace, "driftmend-tenant", ACCOUNT)
    eventually(lambda: may(cluster, ACCOUNT, "get", "secrets", here.namespace))
    allow(here, "deployer", services="*")
    secret = store_secret(here, "forge", {"token": hosted.gitea.token.encode()})
    revision = hosted.commit({"web.yaml": service("web")})
    forge = {"provider": "gitea", "secretRef": hosted.forge["secretRef"] | {"namespace": SYSTEM}}
    spec = {"repo": hosted.url, "defaultNamespace": here.namespace, "commitStatus": forge}
    spec |= {"serviceAccountName": "deployer", "schedule": NEVER}
    here.create(manifest("driftmend.dev/v1alpha1", "GitSync", "own", None, spec=spec))
    refusal = here.until("GitSync", "own", "Synced", "False")["message"]
    assert "spec.commitStatus.secretRef.namespace is only for a GitSync in" in refusal

    own = {"secretRef": secret | {"namespace": None}}
    here.patch("GitSync", "own", {"spec": {"commitStatus": own}})
    here.until("GitSync", "own")
    denied = f'secrets "forge" is forbidden: User "system:serviceaccount:{here.namespace}:deployer"'
    eventually(lambda: denied in status().get("commitStatusDelivery", {}).get("error", ""))
    assert hosted.states(revision) == []

    bind(cluster, here.namespace, "edit", f"system:serviceaccount:{here.namespace}:deployer")
    context = hosted.until(revision, "success")["context"]
    assert context.startswith(f"driftmend/{here.namespace}/own/")


def test_a_rate_limit_silences_every_gitsync_with_that_token(hosted, sync, daemon):
    with mock_forge() as github:
        github.next_answers.append((403, {"message": "rate limit"}, {"Retry-After": "3600"}))
        secret = store_secret(sync.system, sync.name, {"token": TOKEN.encode()})
        forge = {"provider": "github", "secretRef": secret, "apiUrl": github.url}
        hosted.push({"web.yaml": service("web")}, commitStatus=forge)
        other = sibling(sync, "other")
        other.create(repo=hosted.url, exclude=["web.yaml"], commitStatus=forge)
        for each in (sync, other):
            daemon.wait_for("cannot post a commit status", owner=f"GitSync/{SYSTEM}/{each.name}")
        failed = counted(daemon, "failed")
        fetch_now(sync)
        eventually(lambda: counted(daemon, "failed") > failed)
        assert len(github.requests) == 1
        assert hosted.error.endswith("the rate limit is used up")


def test_a_commit_that_the_forge_has_lost_holds_up_no_other(hosted, sync, daemon):
    with mock_forge() as github:
        secret = store_secret(sync.system, sync.name, {"token": TOKEN.encode()})
        forge = {"provider": "github", "secretRef": secret, "apiUrl": github.url}
        lost = hosted.push({"web.yaml": service("a")}, commitStatus=forge, windows=ALWAYS_CLOSED)
        eventually(lambda: github.statuses)
        github.gone.add(lost)
        hosted.push({"web.yaml": service("b")})
        assert daemon.wait_for("a commit status is dropped")["revision"] == lost[:12]
        hosted.until_recorded()
        assert [each["revision"] for each in github.statuses] == [lost, sync.repo.head]
