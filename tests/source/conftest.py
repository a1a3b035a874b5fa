import asyncio
from pathlib import Path

import pytest

from driftmend.source.folder import read_path
from driftmend.source.git.repository import GitCache
from driftmend.source.settings import Settings
from tests.support.repo import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "remote")


@pytest.fixture
def clone(repo, tmp_path):
    return GitCache(tmp_path / "cache").repository(repo.url)


@pytest.fixture
def read(repo, clone, monkeypatch):
    """Commits the files and reads the commit, which must agree with the working directory."""
    monkeypatch.chdir(repo.path)

    async def both(files, path="", exclude=(), **settings):
        repo.commit(files)
        committed = await clone.read(await clone.fetch(None), path, exclude, Settings(**settings))
        assert committed == await read_path(Path(path), exclude, settings=Settings(**settings))
        return committed

    return lambda *args, **more: asyncio.run(both(*args, **more))
