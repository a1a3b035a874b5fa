import asyncio
import itertools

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


FIRST_SECRET = """
import pulumi
import pulumi_kubernetes as k8s

from driftmend import Resource, Spec, stack


class DbSpec(Spec):
    password: str = ""
    size: int = 1


@stack("example.com/v1", "Db", children=["v1/ConfigMap"])
def db(it: Resource[DbSpec]) -> None:
    data = {"share": str(100 // it.spec.size)}
    if it.spec.password:
        data["password"] = pulumi.Output.secret(it.spec.password)
    k8s.core.v1.ConfigMap(it.name, data=data)


class ShopSpec(DbSpec):
    pass


@stack("example.com/v1", "Shop", children=["example.com/v1/Db"])
def shop(it: Resource[ShopSpec]) -> None:
    k8s.apiextensions.CustomResource(
        it.name, api_version="example.com/v1", kind="Db", spec=it.spec.model_dump()
    )
"""


async def shown_changes(engine, before, after):
    step = Step(
        Op.UPDATE,
        Key.of(before),
        live=Live(before),
        changes=object_changes(before, after),
        update=Update(after, None, False, after),
    )
    return (await redacted(step, engine, Cache(None, None))).changes


def test_no_text_is_shown_of_a_spec_that_cannot_be_rendered(tmp_path):
    (tmp_path / "db.py").write_text(FIRST_SECRET)
    invalid, crashing = ({"password": "first-password", "size": size} for size in ([], 0))

    async def scenario():
        async with Engine([tmp_path]) as engine:
            assert not engine.load_problems
            for kind, broken in itertools.product(("Db", "Shop"), (invalid, crashing)):
                both = [manifest("example.com/v1", kind, "a", "shop", spec=s) for s in ({}, broken)]
                for before, after in (both, both[::-1]):
                    changes = await shown_changes(engine, before, after)
                    assert "[secret]" in str(changes)
                    assert "first-password" not in str(changes)

    asyncio.run(scenario())


def test_a_spec_value_is_hidden_when_the_stack_makes_a_secret_of_it(tmp_path):
    (tmp_path / "login.py").write_text(STACK)
    spec = {"password": "old-password", "greeting": "hello"}
    before = manifest("example.com/v1", "Login", "main", "shop", spec=spec)

    async def shown(engine, **edit):
        return await shown_changes(engine, before, before | {"spec": spec | edit})

    async def scenario():
        async with Engine([tmp_path]) as engine:
            edits = ({"password": "new-password"}, {"greeting": "hi"}, {"old": ["old-password"]})
            return [await shown(engine, **edit) for edit in edits]

    password, greeting, repeated = asyncio.run(scenario())
    assert repeated == (Change("spec.old", None, ["[secret]"]),)
    assert password == (Change("spec.password", "[secret]", "[secret]"),)
    assert greeting == (Change("spec.greeting", "hello", "hi"),)
