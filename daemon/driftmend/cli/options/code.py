"""The flags that name more stacks and policies to load."""

from pathlib import Path
from typing import Any

import click

from driftmend.cli.options import option, together
from driftmend.core.problems import DriftmendError
from driftmend.engine.code import Code
from driftmend.engine.engine import Engine

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_STACKS = option(
    "--stacks",
    type=_FOLDER,
    multiple=True,
    help="A directory of stacks that define more kinds. May be repeated.",
)


@together(_STACKS)
def kinds(stacks: tuple[Path, ...]) -> dict[str, Any]:
    return {"code": Code(stacks)}


@together(
    _STACKS,
    option(
        "--policies", type=_FOLDER, multiple=True, help="A Pulumi policy pack. May be repeated."
    ),
    option(
        "--policy-config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="The policies' levels and settings, in Pulumi's JSON format.",
    ),
)
def kinds_and_policies(
    stacks: tuple[Path, ...], policies: tuple[Path, ...], policy_config: Path | None
) -> dict[str, Any]:
    return {"code": Code(stacks, policies, policy_config)}


def require_loaded(engine: Engine) -> None:
    """Without its stack, a resource would pass for a plain object and its children go unseen."""
    if engine.load_problems:
        raise DriftmendError("\n".join(map(str, engine.load_problems)))
