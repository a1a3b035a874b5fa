"""A working folder is read with the line ends that git would commit. git is the oracle."""

import os
import subprocess

import pytest

from driftmend.source.folder import DiskTree
from tests.support.repo import write_files

ATTRIBUTES = ["", "text", "-text", "binary", "eol=crlf", "eol=lf", "text eol=crlf", "text=auto"]
ATTRIBUTES += ["text=auto eol=crlf", "crlf", "crlf=input"]
ON_DISK = [b"a\r\nb\r\n", b"a\r\nb\n", b"a\rb\r\n", b"a\0\r\n"]
COMMITTED = [None, b"a\nb\n", b"old\r\n"]


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def read(root, path):
    tree = DiskTree(root)
    return tree.read(tree.find(path))


@pytest.mark.parametrize("autocrlf", ["false", "true", "input"])
def test_each_file_is_read_as_git_add_stores_it(repo, autocrlf):
    cases = {
        f"[a] *é/{rule}-{disk}-{old}": (COMMITTED[old], ON_DISK[disk])
        for rule in range(len(ATTRIBUTES))
        for disk in range(len(ON_DISK))
        for old in range(len(COMMITTED))
    }
    repo.commit({path: old for path, (old, _) in cases.items() if old})
    repo.git("config", "core.autocrlf", autocrlf)
    rules = "".join(f"{number}-* {rule}\n" for number, rule in enumerate(ATTRIBUTES))
    write_files(repo.path, {".gitattributes": rules} | {p: new for p, (_, new) in cases.items()})
    tree = DiskTree(repo.path)
    ours = {path: tree.read(tree.find(path)) for path in cases}
    repo.git("add", "--all")
    assert ours == {
        path: subprocess.check_output(["git", "cat-file", "blob", f":{path}"], cwd=repo.path)
        for path in cases
    }


def test_a_file_that_git_takes_for_unchanged_keeps_the_crlf_that_it_was_committed_with(repo):
    write_files(repo.path, {"a.txt": b"a\r\n"})
    os.utime(repo.path / "a.txt", (1, 1))  # or git would distrust the index and compare again
    repo.commit({})
    repo.commit({".gitattributes": "*.txt text\n"})
    assert repo.git("status", "--porcelain") == ""
    assert read(repo.path, "a.txt") == b"a\r\n"


def test_outside_a_repository_nothing_is_converted(tmp_path):
    write_files(tmp_path, {"a.txt": b"a\r\n", ".gitattributes": "* text\n", ".git/empty": ""})
    assert read(tmp_path, "a.txt") == b"a\r\n"
