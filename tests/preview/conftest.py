from pathlib import Path

import pytest

from driftmend.source.git.repository import GitCache
from tests.support.other_tools import REPO
from tests.support.previews import diff_of
from tests.support.rendering import running_engine
from tests.support.repo import write_files

__all__ = ["running_engine"]


@pytest.fixture
def diff(running_engine, repo, tmp_path, monkeypatch):
    """Commits `before` in a checkout of REPO, writes `after`, and compares the two."""
    runner, engine = running_engine
    repo.git("remote", "add", "origin", REPO)
    monkeypatch.chdir(repo.path)

    def compared(before, after, path="root", base="main", head=None, offline=True, **spec):
        if before is not None:
            repo.commit(before)
        write_files(repo.path, after)
        git = GitCache(tmp_path / "cache" / "git", offline=offline)
        return runner.run(diff_of(engine, git, Path(path), base, head, spec))

    return compared
