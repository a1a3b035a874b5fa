"""Finds a program on PATH or in the cache, and fetches it on first need."""

import asyncio
import shutil
from pathlib import Path

from driftmend.core.problems import DriftmendError
from driftmend.programs.catalog import BUNDLE_OF, Bundle, chosen_bundle, this_platform, unavailable
from driftmend.programs.folders import cache_folder
from driftmend.programs.locking import locked


async def program(name: str, *, pinned: bool = False) -> Path:
    """The path of a program. One on PATH wins, unless `pinned` or a version is asked for."""
    return (await programs(name, pinned=pinned))[name]


async def programs(*names: str, pinned: bool = False) -> dict[str, Path]:
    """The paths of several programs, by name. Those that are missing are fetched together."""
    paths = {name: _place(name, pinned) for name in names}
    missing = list(dict.fromkeys(_bundle(name) for name in names if not paths[name].is_file()))
    if missing:
        await _fetch(missing)
    return paths


def _place(name: str, pinned: bool) -> Path:
    if not pinned and not chosen_bundle(name) and (found := shutil.which(name)):
        return Path(found).absolute()
    return _home(_bundle(name)) / "bin" / name


def _bundle(name: str) -> Bundle:
    return chosen_bundle(name) or BUNDLE_OF[name]


def _home(bundle: Bundle) -> Path:
    return cache_folder() / "programs" / this_platform() / bundle.name


async def _fetch(bundles: list[Bundle]) -> None:
    platform = this_platform()
    if not platform.startswith(("linux-", "osx-")):
        raise unavailable(bundles[0], platform)

    from driftmend.programs.channel import Channel  # Slow to import, and seldom needed.

    folder = _home(bundles[0]).parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        async with locked(folder / "lock"):
            bundles = [bundle for bundle in bundles if not _complete(bundle)]
            if not bundles:
                return  # Another process fetched them while this one waited.
            scratch = folder / "partial"
            await _remove(scratch)
            try:
                await Channel(platform, scratch).unpack(bundles)
                for bundle in bundles:
                    await _remove(_home(bundle))
                    # A rename is atomic, so a kill never leaves half a program to be found.
                    (scratch / bundle.name).rename(_home(bundle))
            finally:
                await _remove(scratch)
    except OSError as error:
        raise DriftmendError(
            f"cannot store programs in {folder}: {error.strerror or error}; "
            "set XDG_CACHE_HOME to a directory that you can write to"
        ) from error


def _complete(bundle: Bundle) -> bool:
    return all((_home(bundle) / "bin" / name).is_file() for name in bundle.programs)


async def _remove(folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
