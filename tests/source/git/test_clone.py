"""The commits of the user's own clone are read where they lie."""

from asyncio import run

import pytest

from driftmend.source import limits
from driftmend.source.errors import SourceError
from driftmend.source.git.repository import GitCache
from tests.support.shapes import config_map, names, problems

MANY = [f"m{number:03}" for number in range(200)]
"""Enough for files to be read ahead."""


@pytest.fixture
def head_of(tmp_path):
    def read(root):
        clone = GitCache(tmp_path / "cache").clone(root)
        return run(clone.read(run(clone.fetch(None)), ""))

    return read


def many():
    return {f"{name}.yaml": config_map(name) for name in MANY}


def blob_of(repo, name):
    blob = repo.git("rev-parse", f"HEAD:{name}")
    return repo.path / ".git/objects" / blob[:2] / blob[2:]


def test_nothing_is_copied_and_no_other_file_is_touched(repo, head_of, tmp_path):
    repo.commit({"a.yaml": config_map("a"), "film.mov": "large"})
    blob_of(repo, "film.mov").unlink()
    assert names(head_of(repo.path)) == ["a"]
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    "making",
    [
        ("worktree", "add", "--detach"),
        ("clone", "--depth=1", "URL"),
        ("clone", "--shared", "."),
        ("clone", "--filter=blob:none", "URL"),
    ],
)
def test_every_kind_of_checkout_is_read(repo, head_of, tmp_path, making):
    for name in "ab":
        repo.commit({"a.yaml": config_map(name)})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git(*(word.replace("URL", repo.url) for word in making), str(tmp_path / "checkout"))
    assert names(head_of(tmp_path / "checkout")) == ["b"]


def test_a_replaced_object_reads_as_it_would_be_pushed(repo, head_of):
    first, second = (repo.commit({"a.yaml": config_map(name)}) for name in "ab")
    repo.git("replace", *(repo.git("rev-parse", f"{at}:a.yaml") for at in (second, first)))
    assert names(head_of(repo.path)) == ["b"]


@pytest.mark.parametrize("rot", [lambda _: b"", lambda data: data[:-12]])
def test_a_damaged_file_among_many_is_an_error(repo, head_of, rot):
    repo.commit(many())
    (file := blob_of(repo, "m100.yaml")).chmod(0o600)
    file.write_bytes(rot(file.read_bytes()))
    with pytest.raises(SourceError, match="is damaged; run `git fsck`"):
        head_of(repo.path)


def test_each_of_many_files_gets_its_own_content_whatever_lies_between(repo, head_of, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 20_000)
    odd = {"m010-large.yaml": "#" * 30_000, "m150-hidden.yaml": config_map("hidden")}
    odd |= {f"m0{number}0-empty.yaml": "" for number in (2, 3)}
    repo.commit(many() | odd | {".gitattributes": "*-hidden.yaml filter=crypt\n"})
    contents = head_of(repo.path)
    assert [(it.origin.file, it.manifest["metadata"]["name"]) for it in contents.documents] == [
        (f"{name}.yaml", name) for name in MANY
    ]
    large, hidden = problems(contents)
    assert "m010-large.yaml: the file is larger" in large
    assert "m150-hidden.yaml: Git filters" in hidden
