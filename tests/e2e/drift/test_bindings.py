"""No edit in Git unbinds a volume, and none that changes nothing makes a claim unappliable."""

import pytest

from tests.support.deleting import CLAIM, claim, volume
from tests.support.manifests import annotated
from tests.support.settling import assert_silent

pytestmark = pytest.mark.usefixtures("daemon")

VOLUME = "PersistentVolume"


def specs(here):
    return {each["metadata"]["name"]: each["spec"] for each in here.all(CLAIM)}


def test_a_bound_claim_keeps_what_its_manifest_leaves_empty(daemon, sync, here):
    blank = [claim("blank", volumeName=""), claim("null", storageClassName=None)]
    source = {"kind": CLAIM, "name": "blank"}
    named = [claim("classed", storageClassName="standard"), claim("cloned", dataSource=source)]
    sync.push({"claims.yaml": [*blank, *named]})
    sync.until()
    bound = specs(here)

    edited = [annotated(each, note="edited") for each in blank]
    sync.push({"claims.yaml": [*edited, claim("classed"), claim("cloned")]})
    assert specs(here) == bound
    assert_silent(daemon, sync)

    other = claim("classed", storageClassName="")
    files = {"claims.yaml": [*edited, other, claim("cloned")]}
    assert f"{here.namespace}/classed" in sync.push_failing(files, "ImmutableField")


def test_a_reserved_volume_stays_bound_whatever_git_leaves_out(daemon, sync, here):
    name = here.namespace
    reference = {"namespace": here.namespace, "name": "data"}
    data = claim("data", storageClassName="", volumeName=name)
    sync.push({"claim.yaml": data, "volume.yaml": volume(name, claimRef=reference)})
    sync.until()
    bound = reference | {"uid": here.get(CLAIM, "data")["metadata"]["uid"]}

    for edited in (
        annotated(volume(name, claimRef=reference), note="edited"),
        volume(name, claimRef=reference | {"uid": ""}),
        volume(name, claimRef=None),
        volume(name),
    ):
        sync.push({"volume.yaml": edited})
        assert bound.items() <= here.get(VOLUME, name)["spec"]["claimRef"].items()
    sync.push({"claim.yaml": claim("data", storageClassName="")})
    assert specs(here)["data"]["volumeName"] == name
    sync.until()
    assert_silent(daemon, sync)
