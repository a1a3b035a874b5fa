"""`driftmend export` and `driftmend pulumi preview`."""

import asyncio
import shlex
import tempfile
from pathlib import Path
from typing import Any

import click

from driftmend.cli.change import change, previewed
from driftmend.cli.loop import run_tuned
from driftmend.cli.options import cluster, common, option
from driftmend.cli.options.code import kinds_and_policies
from driftmend.cli.output.progress import progress
from driftmend.cli.output.terminal import fail, say, warn
from driftmend.core.plan.preview import Preview
from driftmend.engine.code import Code
from driftmend.export.capture import Capture
from driftmend.export.project import Project, check_unused
from driftmend.kube.config import Target
from driftmend.preview.change import Change
from driftmend.programs.fetch import program

_FLAGS = "driftmend.pulumi_flags"
_MISUSE = ("unknown flag", "unknown shorthand flag", "flag needs an argument", "invalid argument")


@click.command()
@change
@option(
    "--out",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    required=True,
    metavar="DIR",
    help="The directory to write: new, empty or an earlier export.",
)
@kinds_and_policies
@cluster
@common
def export(out: Path, **given: Any) -> None:
    """Write a project in which plain `pulumi preview` shows a change.

    The project contains the objects in PATH and a snapshot of the cluster, but no secret value.

    \b
    Example:
      driftmend export clusters/prod --out /tmp/prod
    """
    with progress("Comparing with the cluster"):
        project, _ = run_tuned(_exported(out, **given))
    start = f"cd {shlex.quote(str(out))} && . ./env.sh && pulumi preview"
    for line in ("Exported. To preview:", f"  ({start})", "With the policies:"):
        say(line)
    say(f"  ({start} {shlex.join(project.policy_flags)})")


@click.group()
def pulumi() -> None:
    """Run the real Pulumi CLI.

    \b
    Example:
      driftmend pulumi preview clusters/prod -- --diff
    """


class _PassThrough(click.Command):
    """Splits at `--` itself, since click would take the first flag after it for PATH."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_FLAGS] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- FLAGS]"]


@pulumi.command("preview", cls=_PassThrough)
@change
@kinds_and_policies
@cluster
@common
def pulumi_preview(**given: Any) -> None:
    """Show a change with the real `pulumi preview`, and check it with the policies.

    FLAGS go to Pulumi. Exits with 3 if --expect-no-changes finds changes.

    \b
    Example:
      driftmend pulumi preview clusters/prod -- --diff
    """
    flags = click.get_current_context().meta[_FLAGS]

    async def run(folder: Path) -> int:
        with progress("Comparing with the cluster"):
            project, preview = await _exported(folder, **given)
        return _exit_code(preview, *await project.preview(flags))

    with tempfile.TemporaryDirectory(prefix="driftmend-pulumi-") as folder:
        raise SystemExit(asyncio.run(run(Path(folder).resolve())))


async def _exported(
    folder: Path, change: Change, code: Code, target: Target, namespace: str | None
) -> tuple[Project, Preview]:
    check_unused(folder)
    async with code.engine() as engine:
        preview = await previewed(change, target, engine, namespace, renders_all=True)
        capture = await Capture.of(preview, engine)
        packs = engine.policy_packs
    for warning in (*preview.warnings, *capture.warnings):
        warn(warning)
    project = Project(folder, await program("pulumi"), packs)
    await project.write(capture)
    return project, preview


def _exit_code(preview: Preview, code: int, said: str) -> int:
    """Pulumi has one exit code for all that goes wrong, so its stderr tells which it was."""
    if code and any(words in said for words in _MISUSE):
        return 2
    if code and "no changes were expected" not in said:
        return 1
    # Pulumi's policies saw placeholders, and may have passed what the secret itself breaks.
    broken = [violation for violation in preview.violations if violation.mandatory]
    for violation in broken:
        fail(str(violation.problem))
    return 1 if broken else 3 if code else 0
