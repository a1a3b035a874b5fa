"""What a stack's child is kept to while its change waits."""

import base64
import random
import zlib
from dataclasses import replace

import pytest

from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.dependencies import applied_after, in_force
from driftmend.core.plan.gate import Rules, gate
from driftmend.core.plan.plan import Op, Step
from driftmend.core.render.intent import Intent
from tests.support.pure import plan, step, thing

MIGRATING = step(Op.CREATE, thing("Job", "migrate"))
MIGRATED = step(
    Op.SAME,
    thing("Job", "migrate", status={"conditions": [{"type": "Complete", "status": "True"}]}),
)
SECRET_AT = {"driftmend.dev/secret-paths": '[["spec","env",1,"value"]]'}


def web(image, password="hunter22", first=()):
    env = [*first, {"name": "A", "value": "a"}, {"name": "PASSWORD", "value": password}]
    return thing(
        "Deployment", "web", annotations=dict(SECRET_AT), spec={"image": image, "env": env}
    )


def after_job(op, manifest, live=None, **more):
    needs = (MIGRATING.key,)
    intent = Intent.of(manifest, depends_on=needs, after=needs, may_wait=True)
    return Step(op, Key.of(manifest), intent, live and Live(live), **more)


def owner(applied):
    return Owner.of(thing("Module", "it", status={"remembered": {"applied": applied}}))


APPLIED = applied_after(plan(MIGRATED, after_job(Op.SAME, web("1"), web("1"))), goes_on=False)


def former(waiting, applied=APPLIED):
    return [each.manifest for each in in_force(plan(MIGRATING, waiting, owner=owner(applied)))]


def test_depends_on_holds_a_change_and_an_output_only_a_creation():
    explicit = after_job(Op.UPDATE, web("2"), web("1"))
    implicit = replace(explicit, intent=replace(explicit.intent, after=()))
    assert [held.step for held in gate(plan(MIGRATING, explicit), Rules()).held] == [explicit]
    assert gate(plan(MIGRATING, implicit), Rules()).held == ()
    assert gate(plan(MIGRATED, explicit), Rules()).allowed == (explicit,)


def test_no_secret_is_stored_and_the_live_one_is_found_by_name():
    (packed,) = APPLIED.values()
    assert b"hunter22" not in zlib.decompress(base64.b64decode(packed))
    edited = web("by-hand", first=[{"name": "DEBUG", "value": "1"}])
    assert former(after_job(Op.UPDATE, web("2", "new-password"), edited)) == [web("1")]


def test_an_edited_secret_is_corrected_when_nothing_else_waits():
    drifted = after_job(Op.UPDATE, web("1"), web("1", "by-hand"), editors=("kubectl-edit",))
    assert former(drifted) == [web("1")]


def test_a_deleted_child_is_restored_only_whole():
    assert former(after_job(Op.CREATE, web("2"))) == [web("1")]
    assert former(after_job(Op.CREATE, web("2", None))) == []


@pytest.mark.parametrize(
    "text", ["", "not base64", base64.b64encode(zlib.compress(b"[]")).decode()]
)
def test_a_damaged_record_corrects_nothing(text):
    assert former(after_job(Op.UPDATE, web("2"), web("1")), dict.fromkeys(APPLIED, text)) == []


def test_a_change_is_recorded_before_it_is_applied_and_not_while_it_waits():
    def recorded(job, goes_on):
        change = after_job(Op.UPDATE, web("2"), web("1"))
        return applied_after(plan(job, change, owner=owner(APPLIED)), goes_on=goes_on)

    assert recorded(MIGRATING, True) == recorded(MIGRATED, False) == APPLIED
    assert former(after_job(Op.UPDATE, web("3"), web("2")), recorded(MIGRATED, True)) == [web("2")]


def test_what_does_not_fit_in_a_status_is_left_out():
    large = thing("ConfigMap", "large", data={"a": random.Random(1).randbytes(300_000).hex()})
    steps = (after_job(Op.SAME, large, large), after_job(Op.SAME, web("1"), web("1")))
    assert applied_after(plan(MIGRATED, *steps), goes_on=False) == APPLIED
