"""The files with which a new kind starts."""

import builtins
import keyword
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

from driftmend.api.definition import stack
from driftmend.api.errors import InvalidKind
from driftmend.cli.output.documents import as_yaml
from driftmend.core.objects.identity import GITSYNC, Json, Type
from driftmend.programs.bundled import bundled

_TEMPLATES = Path(__file__).parent / "templates"
_BUNDLED = {
    "memcached": Type("cache.example.com/v1alpha1", "Memcached"),
    "module": Type("driftmend.dev/v1alpha1", "Module"),
}
_SAMPLES: dict[str | None, Json] = {
    None: {"message": "Hello"},
    "memcached": {"size": 2},
    "module": {
        "image": "nginxinc/nginx-unprivileged:1.28-alpine",
        "ports": [{"name": "http", "containerPort": 8080}],
        "workerSettings": {"replicas": 2},
    },
}


def scaffold(api_version: str, kind: str, model: str | None) -> dict[Path, str]:
    """The stack first and the sample last. Raises InvalidKind for names that make no kind."""
    wanted = _checked(api_version, kind)
    word = kind.lower()
    module = f"{word}_stack" if _is_taken(word) else word
    names = {"api_version": api_version, "kind": kind, "module": module}
    copies = {}
    if model:
        # Under a name of its own, so that changing it for one kind leaves the others alone.
        common = f"_{module}_common"
        copies[Path("stacks", f"{common}.py")] = _bundled_text("_common")
        source = _copy_of(model, wanted).replace("from _common ", f"from {common} ")
        function = model
    else:
        source, function = _filled("stack", names), "program"
    if not _is_in_use(word, source):
        source = source.replace(f"def {function}(", f"def {word}(")
    sample = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "sample"}}
    return {
        Path("stacks", f"{module}.py"): source,
        **copies,
        Path("stacks", f"test_{module}.py"): _filled("test_copy" if model else "test", names),
        Path("samples", f"{module}.yaml"): as_yaml([sample | {"spec": _SAMPLES[model]}]),
    }


def _checked(api_version: str, kind: str) -> Type:
    try:
        stack(api_version, kind, children=[])
    except InvalidKind as error:
        cause = str(error).replace("@stack: api_version", "GROUP/VERSION")
        raise InvalidKind(cause.replace("@stack: kind", "KIND")) from None
    wanted = Type(api_version, kind)
    group = wanted.group_kind.group
    if group == GITSYNC.group_kind.group or wanted.group_kind == _BUNDLED["memcached"].group_kind:
        raise InvalidKind(f"{group} is a bundled kind's group; use a domain of your own")
    if len(f"{kind}ies.{group}") > 253:
        raise InvalidKind("the group is too long for the name of a CRD")
    return wanted


def _is_taken(module: str) -> bool:
    """The test imports the stack by name, and `import queue` would find Python's own."""
    special = keyword.iskeyword(module) or module in {"conftest", "render", "dict"}
    return special or module in sys.stdlib_module_names or find_spec(module) is not None


def _is_in_use(name: str, source: str) -> bool:
    bound = rf"^(def {name}\(|(import|from \S+ import) .*\b{name}\b)"
    return (
        keyword.iskeyword(name) or hasattr(builtins, name) or bool(re.search(bound, source, re.M))
    )


def _filled(template: str, names: dict[str, str]) -> str:
    return Template((_TEMPLATES / f"{template}.py.in").read_text("utf-8")).substitute(names)


def _copy_of(model: str, wanted: Type) -> str:
    original, word = _BUNDLED[model], wanted.kind.lower()
    changes = {
        f'"{original.api_version}"': f'"{wanted.api_version}"',
        # With the original's selector, two resources of one name would claim each other's pods.
        f'"{original.group_kind.group}/{model}"': f'"{wanted.group_kind.group}/{word}"',
        f'f"{model}-{{': f'f"{word}-{{',
        original.kind: wanted.kind,
    }
    source = _bundled_text(model)
    return re.sub("|".join(map(re.escape, changes)), lambda found: changes[found[0]], source)


def _bundled_text(module: str) -> str:
    return (bundled("stacks") / f"{module}.py").read_text("utf-8")
