"""`driftmend new`."""

from pathlib import Path

import click

from driftmend.api.errors import InvalidKind
from driftmend.cli.options import common, option
from driftmend.cli.output.terminal import say
from driftmend.cli.scaffold import scaffold
from driftmend.core.problems import DriftmendError


@click.command()
@click.argument("api_version", metavar="GROUP/VERSION")
@click.argument("kind")
@option(
    "--from",
    "model",
    type=click.Choice(["memcached", "module"]),
    help="Start from a copy of this bundled stack.",
)
@common
def new(api_version: str, kind: str, model: str | None) -> None:
    """Scaffold a kind of your own: a stack, its test and a sample.

    It writes into stacks/ and samples/ in the current directory, and never overwrites a file.

    \b
    Example:
      driftmend new example.com/v1 Banner
    """
    try:
        files = scaffold(api_version, kind, model)
    except InvalidKind as error:
        raise click.UsageError(str(error)) from None
    _write_all(files)
    for path in files:
        say(f"wrote {path}")
    *_, sample = files
    say()
    say("Next:")
    say("  pytest stacks")
    say(f"  driftmend render {sample} --stacks stacks")
    say("  driftmend install --stacks stacks")
    say(f"  kubectl apply -f {sample}")
    say("  driftmend sync --stacks stacks --wait 2m")


def _write_all(files: dict[Path, str]) -> None:
    """Writes all of them or none."""
    for path in files:
        if path.is_symlink() or path.exists():
            raise DriftmendError(f"{path} exists, so nothing was written; move it away first")
    written = []
    try:
        for path, text in files.items():
            path.parent.mkdir(exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(text)
    except OSError as error:
        for each in written:
            each.unlink()
        place = error.filename or path
        raise DriftmendError(f"{place}: {error.strerror}; nothing was written") from None
