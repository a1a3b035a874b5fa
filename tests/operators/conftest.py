import asyncio
from pathlib import Path

import pytest

from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.engine.engine import Engine
from driftmend.planner.stack import StackRenderer


class Cases:
    def __init__(self, runner, engine):
        self._run, self._engine = runner.run, engine

    def __call__(
        self, case, text="", live=(), kind="Case", status=None, memo=None, readable=(), **more
    ):
        """`live` holds manifests or Lives, both children and what may be read.

        What is `readable` comes by a fetch-up, as in the daemon.
        """
        metadata = {"name": "it", "uid": "its-uid"} | (
            {"namespace": "shop"} if kind == "Case" else {}
        )
        owner = {"apiVersion": "test.example/v1", "kind": kind, "metadata": metadata}
        owner |= {"spec": {"case": case, "text": text}, "status": status or {}}
        lives = [each if isinstance(each, Live) else Live(each) for each in live]

        async def look_up(kind, key, known, watch):
            return next((each for each in readable if each.key == key), None)

        work = StackRenderer(self._engine, None, look_up).render(
            Owner.of(owner), {o.key: o for o in lives}, memo, **more
        )
        return self._run(work)


@pytest.fixture(scope="package")
def cases():
    with asyncio.Runner() as runner:
        engine = runner.run(Engine([Path(__file__).parent / "stacks"], timeout=60).__aenter__())
        try:
            assert engine.load_problems == ()
            yield Cases(runner, engine)
        finally:
            runner.run(engine.__aexit__())
