"""What a child or its pods say enters a status without the child's secrets."""

from datetime import UTC, datetime

import pytest

from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.health import Failure
from driftmend.core.objects.identity import Key
from driftmend.core.plan.gate import Rules, gate
from driftmend.core.plan.plan import Op
from driftmend.core.render.quoted import quotable, quotable_of_pod
from driftmend.core.render.secrets import record_secret_paths, scrub
from driftmend.core.status.status import desired_status, findings_of, merge_patch
from tests.support.pure import gitsync, plan, step, thing

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
IMAGE = "planted.example:5000/planted/web:planted-tag"


def pod_spec(image):
    return {"containers": [{"name": "main", "image": image}]}


def workload(**body):
    manifest = thing("Deployment", "web", spec={"template": {"spec": pod_spec(IMAGE)}}, **body)
    record_secret_paths(manifest, [("spec", "template", "spec", "containers", 0, "image")])
    return manifest


def status_of(child, causes, stored=None):
    planned = plan(step(Op.SAME, child), owner=gitsync(status=stored))
    found = findings_of(planned, gate(planned, Rules()), InheritedControls(), causes)
    return desired_status(planned.owner, found, {}, NOON, None)


def test_a_pods_cause_is_scrubbed_and_then_needs_no_patch():
    child = workload()
    causes = {Key.of(child): Failure("ImagePullBackOff", f"cannot pull {IMAGE}")}
    first = status_of(child, causes)
    assert "cannot pull [secret]" in first["problems"][0]["message"]
    assert "planted" not in str(first)
    assert merge_patch(first, status_of(child, causes, first)) == {}


@pytest.mark.parametrize(("name", "status"), [("Ready", "False"), ("Stalled", "True")])
def test_so_is_what_a_controller_says(name, status):
    said = {"type": name, "status": status, "reason": "Failed", "message": "no user planted"}
    child = thing("Login", "db", apiVersion="example.com/v1", spec={"user": "planted"})
    record_secret_paths(child, [("spec", "user")])
    told = str(status_of(child | {"status": {"conditions": [said]}}, {}))
    assert "no user [secret]" in told
    assert "planted" not in told


def test_a_registry_quotes_an_image_in_parts():
    said = "Head https://planted.example:5000/v2/planted/web/manifests/planted-tag: denied"
    hidden = "Head https://[secret]/v2/[secret]/manifests/[secret]: denied"
    assert scrub(said, quotable(workload())) == hidden


def test_an_older_pod_has_an_older_secret():
    pod = thing("Pod", "web-1", spec=pod_spec("former/web:1"))
    assert "former/web:1" in quotable_of_pod(pod, workload())
