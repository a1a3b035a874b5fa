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
    return [each.manifest for each in in_force(plan(MIGRATING, waiting, owner=owner(applied)), {})]


def test_depends_on_holds_a_change_and_an_output_only_a_creation():
    explicit = after_job(Op.UPDATE, web("2"), web("1"))
    implicit = replace(explicit, intent=replace(explicit.intent, after=()))
    assert [held.step for held in gate(plan(MIGRATING, explicit), Rules()).held] == [explicit]
    assert gate(plan(MIGRATING, implicit), Rules()).held == ()
    assert gate(plan(MIGRATED, explicit), Rules()).allowed == (explicit,)


def owning(manifest, fields):
    entry = {"manager": "driftmend", "operation": "Apply", "fieldsV1": fields}
    return manifest | {"metadata": manifest["metadata"] | {"managedFields": [entry]}}


def held_by_us(manifest, *but):
    """As the server would return it, with the variables in `but` written by somebody else."""
    named = {f'k:{{"name":"{each["name"]}"}}': each["name"] for each in manifest["spec"]["env"]}
    env = {
        k: {".": {}, "f:name": {}} | ({} if n in but else {"f:value": {}}) for k, n in named.items()
    }
    return owning(manifest, {"f:spec": {"f:env": env}})


def test_no_secret_is_stored_and_the_live_one_is_found_by_name():
    (packed,) = APPLIED.values()
    assert b"hunter22" not in zlib.decompress(base64.b64decode(packed))
    edited = held_by_us(web("by-hand", first=[{"name": "DEBUG", "value": "1"}]))
    assert former(after_job(Op.UPDATE, web("2", "new-password"), edited)) == [web("1")]


def test_a_secret_that_is_not_provably_the_old_one_is_never_guessed():
    edited = held_by_us(web("1", "by-hand"), "PASSWORD")
    assert former(after_job(Op.UPDATE, web("1", "rotated"), edited, editors=("kubectl",))) == []
    assert former(after_job(Op.CREATE, web("1", "rotated"))) == []


def test_a_secret_in_a_list_that_was_edited_is_not_taken_by_position():
    def pod(*args):
        marks = {"driftmend.dev/secret-paths": '[["spec","args",1],["metadata","annotations"]]'}
        return thing("Deployment", "web", annotations=marks, spec={"args": list(args)})

    marks = {"f:metadata": {"f:annotations": {"f:driftmend.dev/secret-paths": {}}}}
    old, new = pod("--password", "hunter22"), pod("--password", "rotated")
    applied = applied_after(plan(MIGRATED, after_job(Op.SAME, old, old)), goes_on=False)
    intact = owning(old, marks | {"f:spec": {"f:args": {}}})
    assert former(after_job(Op.UPDATE, new, intact), applied) == [old]
    edited = owning(pod("--debug", "--password", "hunter22"), marks)
    assert former(after_job(Op.UPDATE, new, edited), applied) == []


def test_a_daemon_that_has_seen_the_old_state_restores_its_secrets_too():
    known = after_job(Op.SAME, web("1")).intent
    waiting = plan(MIGRATING, after_job(Op.CREATE, web("1", "rotated")), owner=owner({}))
    (intent,) = in_force(waiting, {known.key: known})
    assert (intent.manifest, intent.depends_on) == (web("1"), ())


@pytest.mark.parametrize(
    "text", ["", "not base64", base64.b64encode(zlib.compress(b"[]")).decode()]
)
def test_a_damaged_record_corrects_nothing(text):
    assert (
        former(after_job(Op.UPDATE, web("2"), held_by_us(web("1"))), dict.fromkeys(APPLIED, text))
        == []
    )


def test_a_change_is_recorded_before_it_is_applied_and_not_while_it_waits():
    def recorded(job, goes_on):
        change = after_job(Op.UPDATE, web("2"), web("1"))
        return applied_after(plan(job, change, owner=owner(APPLIED)), goes_on=goes_on)

    assert recorded(MIGRATING, True) == recorded(MIGRATED, False) == APPLIED
    third = after_job(Op.UPDATE, web("3"), held_by_us(web("2")))
    assert former(third, recorded(MIGRATED, True)) == [web("2")]


def test_what_does_not_fit_in_a_status_is_left_out():
    large = thing("ConfigMap", "large", data={"a": random.Random(1).randbytes(300_000).hex()})
    steps = (after_job(Op.SAME, large, large), after_job(Op.SAME, web("1"), web("1")))
    assert applied_after(plan(MIGRATED, *steps), goes_on=False) == APPLIED
