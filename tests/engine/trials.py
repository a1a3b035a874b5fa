"""Drives an engine from plain tests, with the programs in stacks/trial.py."""

import asyncio
import itertools
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.problems import Origin
from driftmend.core.render.intent import Render
from driftmend.engine.engine import Engine, Memo

STACKS = Path(__file__).resolve().parent / "stacks"
_numbers = itertools.count()


class Trials:
    def __init__(self, runner: asyncio.Runner, engine: Engine) -> None:
        self.run = runner.run
        self.engine = engine
        self.memos: defaultdict[Key, Memo] = defaultdict(Memo)

    def render(self, owner: dict, *children: Live) -> Render:
        live = {child.key: child for child in children}
        return self.run(self.engine.render(owner, live, self.memos[Key.of(owner)]))

    def case(self, name: str, *children: Live, text: str = "") -> Render:
        return self.render(trial(name, text), *children)


@contextmanager
def running(*folders: Path, **options: object) -> Iterator[Trials]:
    with asyncio.Runner() as runner:
        engine = runner.run(Engine(folders, **options).__aenter__())
        try:
            yield Trials(runner, engine)
        finally:
            runner.run(engine.__aexit__())


def trial(case: str, text: str = "") -> dict:
    """An owner that no engine has seen before."""
    return {
        "apiVersion": "test.example/v1",
        "kind": "Trial",
        "metadata": {"name": f"trial-{next(_numbers)}", "namespace": "shop"},
        "spec": {"case": case, "text": text},
    }


def marked(name: str) -> Origin:
    file = STACKS / "trial.py"
    lines = file.read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"# <- {name}"))
    return Origin(str(file), number)


def is_running(pid: int) -> bool:
    listed = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return listed.stdout.strip()[:1] not in ("", "Z")
