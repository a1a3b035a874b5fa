import asyncio

from driftmend.core.diff.changes import Change, object_changes
from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.plan.plan import Op, Step, Update
from driftmend.engine.engine import Engine
from driftmend.kube.cache import Cache
from driftmend.planner.redact import redacted
from tests.support.manifests import manifest

STACK = """
import hashlib

import pulumi
import pulumi_kubernetes as k8s

from driftmend import Resource, Spec, stack


class LoginSpec(Spec):
    password: str
    greeting: str
    old: list[str] = []


@stack("example.com/v1", "Login", children=["v1/ConfigMap"])
def login(it: Resource[LoginSpec]) -> None:
    digest = pulumi.Output.secret(hashlib.sha256(it.spec.password.encode()).hexdigest())
    k8s.core.v1.ConfigMap(it.name, data={"digest": digest, "greeting": it.spec.greeting})
"""


def test_a_spec_value_is_hidden_when_the_stack_makes_a_secret_of_it(tmp_path):
    (tmp_path / "login.py").write_text(STACK)
    spec = {"password": "old-password", "greeting": "hello"}
    before = manifest("example.com/v1", "Login", "main", "shop", spec=spec)

    async def shown(engine, **edit):
        after = before | {"spec": spec | edit}
        step = Step(
            Op.UPDATE,
            Key.of(before),
            live=Live(before),
            changes=object_changes(before, after),
            update=Update(after, None, False, after),
        )
        return (await redacted(step, engine, Cache(None, None))).changes

    async def scenario():
        async with Engine([tmp_path]) as engine:
            edits = ({"password": "new-password"}, {"greeting": "hi"}, {"old": ["old-password"]})
            return [await shown(engine, **edit) for edit in edits]

    password, greeting, repeated = asyncio.run(scenario())
    assert repeated == (Change("spec.old", None, ["[secret]"]),)
    assert password == (Change("spec.password", "[secret]", "[secret]"),)
    assert greeting == (Change("spec.greeting", "hello", "hi"),)
