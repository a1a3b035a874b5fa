"""`driftmend diff` inside the tests' process, and what it and a preview report."""

import json
from pathlib import Path
from typing import Any

from driftmend.cli.output.preview.json import as_json
from driftmend.cli.output.preview.markdown import as_markdown
from driftmend.cli.output.preview.text import as_text
from driftmend.core.plan.preview import Preview
from driftmend.engine.engine import Engine
from driftmend.preview.diff.compare import compared
from driftmend.preview.diff.pair import pair_of
from driftmend.source.git.repository import GitCache


async def diff_of(
    engine: Engine, git: GitCache, path: Path, base: str, head: str | None, spec: dict[str, Any]
) -> Preview:
    return await compared(await pair_of(path, base, head, git), spec, engine, git)


def report(preview: Preview) -> dict[str, Any]:
    return json.loads(as_json(preview))


def steps(preview: Preview) -> set[str]:
    """Such as `update Deployment carts`, or `delete ConfigMap old (PruneHeld)`."""
    return {
        f"{s['op']} {s['kind']} {s['name']}" + (f" ({s['held']})" if s["held"] else "")
        for s in report(preview)["steps"]
    }


def every_output(preview: Preview) -> str:
    return as_text(preview) + as_markdown(preview) + as_json(preview)
