"""How `preview` and `diff` end: with a report in one of three formats, and an exit code."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from driftmend.cli.options import option, together
from driftmend.cli.output.preview.json import as_json
from driftmend.cli.output.preview.markdown import as_markdown
from driftmend.cli.output.preview.outline import failures
from driftmend.cli.output.preview.text import as_text
from driftmend.cli.output.terminal import fail
from driftmend.core.plan.preview import Preview

Report = Callable[[Preview], None]

_FORMATS = {"text": as_text, "json": as_json, "markdown": as_markdown}
_CHANGES_FOUND = 3


@together(
    option(
        "-o", "--output", type=click.Choice(list(_FORMATS)), default="text", help="Default: text."
    ),
    option("--expect-no-changes", is_flag=True, help="Exit with 3 if anything would change."),
)
def report(output: str, expect_no_changes: bool) -> dict[str, Any]:
    return {"show": partial(_show, output, expect_no_changes)}


def _show(output: str, expect_no_changes: bool, found: Preview) -> None:
    click.echo(_FORMATS[output](found), nl=False)
    for failure in failures(found):
        fail(" ".join(failure.splitlines()))
    if found.would_fail:
        raise SystemExit(1)
    if expect_no_changes and found.has_changes:
        fail("changes were found, and --expect-no-changes is set")
        raise SystemExit(_CHANGES_FOUND)
