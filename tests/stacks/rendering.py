"""Renders the bundled kinds through the real engine."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from driftmend.engine.engine import Engine
from driftmend.engine.worker.folders import Folder
from driftmend.programs.bundled import bundled

GOLDEN = sorted((Path(__file__).parent / "golden").glob("*.yaml"))
API_VERSIONS = {"Memcached": "cache.example.com/v1alpha1", "Module": "driftmend.dev/v1alpha1"}


def resource(kind: str, name: str = "sample", **spec: Any) -> dict[str, Any]:
    return {
        "apiVersion": API_VERSIONS[kind],
        "kind": kind,
        "metadata": {"name": name, "namespace": "default"},
        "spec": ({"image": "web:1"} if kind == "Module" else {}) | spec,
    }


def documents(path: Path) -> list[dict[str, Any]]:
    return list(yaml.safe_load_all(path.read_text()))


@cache
def _folder() -> Folder:
    return Folder(bundled("stacks"))


def stack_file(name: str) -> dict[str, Any]:
    """The globals of a file among the bundled stacks."""
    return vars(_folder().load(bundled("stacks") / f"{name}.py"))


class Renderer:
    def __init__(self, runner: asyncio.Runner, engine: Engine) -> None:
        self._run, self._engine = runner.run, engine

    def children(self, owner: dict[str, Any]) -> list[dict[str, Any]]:
        """The Deployment, and then any Service."""
        render = self._run(self._engine.render(owner, {}))
        assert render.problems == ()
        return sorted((intent.manifest for intent in render.intents), key=lambda each: each["kind"])

    def pod(self, owner: dict[str, Any]) -> dict[str, Any]:
        return self.children(owner)[0]["spec"]["template"]["spec"]

    def faults(self, owner: dict[str, Any]) -> list[str]:
        (faults,) = self._run(self._engine.validate([owner]))
        return [sentence for _, sentence in faults]


@contextmanager
def rendering() -> Iterator[Renderer]:
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    exits = AsyncExitStack()
    try:
        engine = runner.run(exits.enter_async_context(Engine()))
        assert engine.load_problems == ()
        yield Renderer(runner, engine)
    finally:
        runner.run(exits.aclose())
        runner.close()
