"""The given path may hold the directories of GitSyncs too. Then their reading is the true one."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from driftmend.core.objects.identity import Key
from driftmend.core.problems import Origin
from driftmend.core.render.intent import Render
from driftmend.preview.matching import is_within


def without(top: Render, places: Collection[str], but: Collection[Key]) -> Render:
    """`places` are directories and files. `but` are GitSyncs that no other holds."""

    def is_own(origin: Origin | None) -> bool:
        parts = origin.file.split("/") if origin else []
        ways = ("/".join(parts[:depth]) for depth in range(len(parts) + 1))
        return origin is None or not any(way in places for way in ways)

    return replace(
        top,
        intents=tuple(each for each in top.intents if each.key in but or is_own(each.origin)),
        problems=tuple(each for each in top.problems if is_own(each.origin)),
        refusals=tuple(each for each in top.refusals if is_own(each.origin)),
    )


def places_of(path: str, top: str, render: Render | None) -> Iterable[str]:
    """Those of a GitSync of this repository. One that reads more than `top` may exclude that."""
    if is_within(path, top):
        return [path]
    if render is None or not is_within(top, path):
        return []
    origins = [each.origin for each in render.intents] + [each.origin for each in render.problems]
    return {origin.file for origin in origins if origin}
