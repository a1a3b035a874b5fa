"""The directories and files that a `git` generator matches, with the parameters of each."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from driftmend.core.objects.identity import Json
from driftmend.source import limits
from driftmend.source.charts.folder import Gatherer
from driftmend.source.errors import Refusal
from driftmend.source.filters import matches
from driftmend.source.tree import ROOT, Entry, Mode, Tree
from driftmend.source.yaml import checks, stream


def matches_in(tree: Tree, settings: Json, is_nested: bool) -> list[Json]:
    """Blocks, and raises a Refusal."""
    of_folders = bool(settings.get("directories"))
    patterns = settings["directories" if of_folders else "files"]
    excluded = [each["path"] for each in patterns if each.get("exclude")]
    found = {
        path
        for each in patterns
        if not each.get("exclude")
        for path in _found(tree, each["path"], of_folders)
        if not any(_is_match(other, path, of_folders) for other in excluded)
    }
    prefix, parameters = settings.get("pathParamPrefix"), []
    for path in sorted(found):
        folder, file = (path, "") if of_folders else posixpath.split(path)
        about = _about(folder or ".", file, is_nested)
        if prefix:
            about = {prefix: about} if is_nested else {f"{prefix}.{k}": v for k, v in about.items()}
        parameters += [each | about for each in ([{}] if of_folders else _read(tree, path))]
    return parameters


def _found(tree: Tree, pattern: str, of_folders: bool) -> Iterator[str]:
    fixed = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
    start = tree.find(fixed) if fixed else ROOT
    pending: list[tuple[str, Entry]] = (
        [(fixed, start)] if start and start.mode is Mode.FOLDER else []
    )
    deepest, seen = pattern.count("/") if of_folders else limits.NESTING, 0
    while pending:
        way, folder = pending.pop()
        for name in tree.names(folder):
            if (seen := seen + 1) > limits.FILES:
                raise Refusal(f"more files than the limit of {limits.FILES:,}; narrow the path")
            path, entry = posixpath.join(way, name), tree.child(folder, name)
            if entry is None or (of_folders and name.startswith(".")):
                continue
            if entry.mode is Mode.FOLDER and path.count("/") < deepest:
                pending.append((path, entry))
            if (entry.mode is Mode.FOLDER) == of_folders and _is_match(pattern, path, of_folders):
                yield path


def _is_match(pattern: str, path: str, of_folders: bool) -> bool:
    """For files Argo CD asks `git ls-files`, whose `*` matches slashes too."""
    if not of_folders:
        return fnmatchcase(path, pattern) or matches(pattern.split("/"), path.split("/"))
    return matches(re.sub(r"\*+", "*", pattern).split("/"), path.split("/"))


def _about(folder: str, file: str, is_nested: bool) -> Json:
    names = {"basename": posixpath.basename(folder)} | ({"filename": file} if file else {})
    names |= {f"{key}Normalized": _normalized(name) for key, name in names.items()}
    if is_nested:
        return {"path": names | {"path": folder, "segments": folder.split("/")}}
    segments = {f"path[{number}]": part for number, part in enumerate(folder.split("/"))}
    return {"path": folder} | {f"path.{key}": name for key, name in names.items()} | segments


def _normalized(name: str) -> str:
    return re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def _read(tree: Tree, path: str) -> list[Json]:
    data = Gatherer(tree).file(path)
    try:
        value, line, _ = next(stream.parse(data), ({}, 1, None))
        listed = value if isinstance(value, list) else [value]
        if not all(isinstance(each, dict) and not checks.is_encrypted(each) for each in listed):
            raise Refusal("parameters must be a map or a list of maps, and not encrypted", line)
    except Refusal as refusal:
        raise Refusal(f"{tree.show(path)}:{refusal.line or 1}: {refusal}") from None
    return listed
