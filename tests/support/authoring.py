"""Small stacks and resources, as a user would write them."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

from tests.support.cluster import Object

ROOT = Path(__file__).parents[2]
WEBAPP = ROOT / "examples" / "webapp"
STACKS = Path(__file__).parent / "stacks"

_FILE = """\
import pulumi_kubernetes as k8s
from pydantic import Field

from driftmend import Resource, Spec, stack

class Fields(Spec):
{fields}

@stack({api_version!r}, {kind!r}, children={children!r}{more})
def program(it: Resource[Fields]) -> None:
{body}
"""


def write_stack(
    folder: Path,
    kind: str,
    fields: str = "pass",
    body: str = "pass",
    children: tuple[str, ...] = ("v1/ConfigMap",),
    more: str = "",
) -> Path:
    """`kind` is like `example.com/v1/Widget`."""
    api_version, _, kind = kind.rpartition("/")
    fields, body = (indent(dedent(text).strip(), "    ") for text in (fields, body))
    file = folder / f"{kind.lower()}.py"
    names = {"api_version": api_version, "kind": kind, "children": children, "more": more}
    file.write_text(_FILE.format(fields=fields, body=body, **names))
    return file


def resource(kind: str, name: str = "it", /, **spec: object) -> Object:
    api_version, _, kind = kind.rpartition("/")
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def place_of(text: str, file: Path) -> str:
    """`file:line` of the only line that holds the text."""
    (line,) = (n for n, each in enumerate(file.read_text().splitlines(), 1) if text in each)
    return f"{file}:{line}"


def python(*args: str | Path, cwd: Path) -> str:
    done = subprocess.run([sys.executable, "-B", *args], cwd=cwd, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


_PACK = """\
from pulumi_policy import EnforcementLevel, PolicyPack, ResourceValidationPolicy

def check(args, report):
    if args.props["kind"] == {kind!r}:
        report({message!r})

policies = [ResourceValidationPolicy("trial", "A trial.", check)]
PolicyPack("trial", policies, EnforcementLevel.{level})
"""


def write_pack(folder: Path, kind: str, message: str, level: str = "ADVISORY") -> Path:
    """A policy pack that objects to everything of one kind."""
    folder.mkdir(exist_ok=True)
    (folder / "__main__.py").write_text(_PACK.format(kind=kind, message=message, level=level))
    return folder
