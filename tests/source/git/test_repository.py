import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from asyncio import run

import pytest

from driftmend.source import process
from driftmend.source.errors import SourceError
from driftmend.source.git import store
from driftmend.source.git.repository import GitCache
from tests.support.git_servers import https_server
from tests.support.repo import Repo, write_files
from tests.support.shapes import config_map, names, problems


def commit(repo, name):
    return repo.commit({"a.yaml": config_map(name)})


def forget_history(repo):
    repo.git("checkout", "--orphan", "fresh")
    revision = commit(repo, "rewritten")
    repo.git("branch", "-M", "main")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    return revision


@pytest.fixture
def git_dir(tmp_path):
    return lambda: next((tmp_path / "cache").glob("*/git"))


@pytest.fixture
def calls(monkeypatch):
    """The words of every git command that is run."""
    words, real = [], process.run
    monkeypatch.setattr(process, "run", lambda c, **more: words.extend(c) or real(c, **more))
    return words


def test_every_kind_of_ref_gives_its_commit(repo, clone):
    revisions = [commit(repo, name) for name in "abcdef"]
    repo.git("branch", "release/1", revisions[0])
    repo.git("tag", "light", revisions[1])
    repo.git("tag", "-m", "Release", "v1", revisions[2])
    refs = ["release/1", "refs/tags/light", "v1", revisions[3], revisions[4][:8], None]
    for ref, revision, name in zip(refs, revisions, "abcdef", strict=True):
        assert run(clone.fetch(ref)) == revision
        assert names(run(clone.read(revision, "."))) == [name]


def test_a_force_push_and_a_moved_tag_are_followed(repo, clone):
    first = commit(repo, "a")
    repo.git("tag", "-m", "Release", "v1")
    assert run(clone.fetch("main")) == run(clone.fetch("v1")) == first
    second = forget_history(repo)
    assert run(clone.fetch("main")) == second
    third = commit(repo, "c")
    repo.git("tag", "--force", "-m", "Again", "v1")
    assert run(clone.fetch("v1")) == third


def test_nothing_is_downloaded_twice(repo, clone, tmp_path, calls):
    async def together():
        return await asyncio.gather(*(clone.fetch("main") for _ in range(5)))

    assert [commit(repo, "a")] * 5 == run(together())
    assert calls.count("ls-remote") == 1
    run(clone.fetch("main"))
    assert calls.count("fetch") == 1
    cache = GitCache(tmp_path / "cache")
    assert cache.repository(repo.url) is cache.repository(repo.url)


def test_a_fetch_never_answers_from_before_it_was_asked(repo, clone, monkeypatch):
    async def scenario():
        has_listed, go_on, real = asyncio.Event(), asyncio.Event(), process.run

        async def held_once(command, **more):
            done = await real(command, **more)
            if not has_listed.is_set():
                has_listed.set()
                await go_on.wait()
            return done

        await clone.ensure(commit(repo, "a"))
        monkeypatch.setattr(process, "run", held_once)
        early = asyncio.create_task(clone.fetch("main"))
        await has_listed.wait()
        commit(repo, "b")
        late = asyncio.gather(clone.fetch("main"), clone.fetch("main"))
        await asyncio.sleep(0)
        go_on.set()
        await early
        return await late

    assert run(scenario()) == [repo.head] * 2


@pytest.mark.parametrize("ref", [None, "refs/heads/main", "refs/pull/7/head", "refs/tags/v1"])
def test_a_remote_sends_only_the_ref_that_is_asked_for(servers, repo, tmp_path, ref):
    revision = commit(repo, "a")
    repo.git("tag", "-m", "Release", "v1")
    pulls = "".join(f"{revision} refs/pull/{number}/head\n" for number in range(2000))
    write_files(repo.path, {".git/packed-refs": pulls})
    with https_server(repo, None, tls=False) as server:
        clone = GitCache(tmp_path / "cache").repository(server.url)
        assert run(clone.fetch(ref)) == revision
        first, server.bytes_sent = server.bytes_sent, 0
        assert run(clone.fetch(ref)) == revision
    assert first < 2000
    assert server.bytes_sent < 500


@pytest.mark.parametrize("version", [0, 2])
def test_head_and_an_annotated_tag_are_downloaded_once(repo, clone, calls, monkeypatch, version):
    write_files(repo.path.parent, {"config": f"[protocol]\nversion = {version}\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(repo.path.parent / "config"))
    tagged = commit(repo, "a")
    repo.git("tag", "-m", "Release", "v1")
    newest = commit(repo, "b")
    repo.git("tag", "v1.1")
    for _ in range(2):
        assert [run(clone.fetch(ref)) for ref in ("refs/tags/v1", None)] == [tagged, newest]
    assert (calls.count("--depth=1"), calls.count("ls-remote")) == (2, 0)


def test_head_is_found_without_a_temporary_folder(repo, clone, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert commit(repo, "a") == run(clone.fetch(None))


def test_one_caller_giving_up_does_not_stop_the_others(repo, clone):
    async def scenario():
        first, second = (asyncio.create_task(clone.fetch(None)) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        return await second

    assert commit(repo, "a") == run(scenario())


def test_processes_can_share_a_cache(repo, tmp_path):
    revisions = {name: commit(repo, name) for name in "abc"}
    code = "import asyncio, pathlib, sys; from driftmend.source.git.repository import GitCache\n"
    code += "clone = GitCache(pathlib.Path(sys.argv[1])).repository(sys.argv[2])\n"
    code += "asyncio.run(clone.ensure(sys.argv[3]))"
    command = [sys.executable, "-c", code, tmp_path / "cache", repo.url]
    children = [subprocess.Popen([*command, revision]) for revision in revisions.values()]
    assert [child.wait() for child in children] == [0, 0, 0]
    clone = GitCache(tmp_path / "cache").repository(repo.url)
    assert [names(run(clone.read(each, ""))) for each in revisions.values()] == [
        ["a"],
        ["b"],
        ["c"],
    ]
    assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o700


def test_a_cached_commit_needs_no_remote(repo, clone):
    old, new = commit(repo, "a"), commit(repo, "b")
    assert not run(clone.has(old))
    run(clone.ensure(old))
    shutil.rmtree(repo.path)
    run(clone.ensure(old))
    assert names(run(clone.read(old, ""))) == ["a"]
    with pytest.raises(SourceError, match="not in the cache"):
        run(clone.read(new, ""))
    with pytest.raises(SourceError, match="does not appear to be a git repository"):
        run(clone.ensure(new))


def test_a_server_that_hands_out_only_tips_still_yields_old_commits(repo, clone, monkeypatch):
    old, _ = commit(repo, "a"), commit(repo, "b")
    write_files(repo.path.parent, {"config": "[protocol]\nversion = 0\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(repo.path.parent / "config"))
    run(clone.fetch(None))
    run(clone.ensure(old))
    assert names(run(clone.read(old, ""))) == ["a"]


def test_unchanged_files_give_the_very_same_documents(repo, clone):
    revisions = [repo.commit({"a.yaml": config_map("a"), "b.yaml": config_map(n)}) for n in "bc"]
    old, new, again = (
        run(clone.read(run(clone.fetch(each)), "")).documents for each in [*revisions, revisions[0]]
    )
    assert old[0] is new[0]
    assert old[1] is again[1]
    assert new[1].manifest["metadata"]["name"] == "c"


def test_a_path_cannot_climb(repo, clone):
    run(clone.ensure(commit(repo, "a")))
    assert "must not have '..'" in problems(run(clone.read(repo.head, "x/../..")))[0]


def test_pinned_commits_outlive_trimming_and_the_rest_go(repo, clone, git_dir, monkeypatch):
    monkeypatch.setattr(store, "SPARE_COMMITS", 1)
    monkeypatch.setattr(store, "GRACE_SECONDS", 0)
    pinned = run(clone.fetch(commit(repo, "a")))
    run(clone.pin("one", [pinned]))
    released = run(clone.fetch(commit(repo, "b")))
    run(clone.pin("two", [pinned, released]))
    run(clone.pin("two", []))
    forget_history(repo)
    for name in "cd":
        newest = run(clone.fetch(commit(repo, name)))
    assert names(run(clone.read(pinned, ""))) == ["a"]
    assert run(clone.has(newest))
    stored = repo.git(f"--git-dir={git_dir()}", "cat-file", "--batch-all-objects", "--batch-check")
    assert released not in stored


def test_a_repository_that_nobody_uses_is_removed(repo, clone, tmp_path):
    commit(repo, "a")
    for name in ("pinned", "unused"):
        other = GitCache(tmp_path / "cache").repository(str(tmp_path / name))
        run(other.pin("holder", [repo.head] if name == "pinned" else []))
    for folder in (tmp_path / "cache").iterdir():
        os.utime(folder, (0, 0))
    run(clone.fetch(None))
    left = {folder.name for folder in (tmp_path / "cache").iterdir()}
    assert left == {store.digest(repo.url), store.digest(str(tmp_path / "pinned"))}


DAMAGE = {
    "locks": {"shallow.lock": "", "refs/incoming.lock": "", "packed-refs.lock": ""},
    "HEAD": {"HEAD": "junk"},
    "config": {"config": "[junk"},
    "refs": {"packed-refs": "junk", "refs/incoming": "junk"},
    "shallow": {"shallow": "junk"},
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_rebuilt_with_its_pins(repo, clone, git_dir, damage):
    commit(repo, "parent")
    pinned = run(clone.fetch(commit(repo, "a")))
    run(clone.pin("holder", [pinned]))
    newest = forget_history(repo)
    write_files(git_dir(), DAMAGE[damage])
    assert run(clone.fetch(None)) == newest
    assert names(run(clone.read(pinned, ""))) == ["a"]


@pytest.mark.parametrize("rot", [lambda data: data[:-12], lambda _: zlib.compress(b"blob 0\0")])
def test_a_corrupt_file_is_never_read_as_an_empty_one(repo, clone, git_dir, rot):
    whole, broken = (run(clone.fetch(commit(repo, name))) for name in "ab")
    blob = repo.git("rev-parse", "HEAD:a.yaml")
    file = git_dir() / "objects" / blob[:2] / blob[2:]
    file.chmod(0o600)
    file.write_bytes(rot(file.read_bytes()))
    with pytest.raises(SourceError, match="not in the cache"):
        run(clone.read(broken, ""))
    assert names(run(clone.read(whole, ""))) == ["a"]
    assert names(run(clone.read(run(clone.fetch(None)), ""))) == ["b"]


def test_a_cache_that_was_deleted_comes_back(repo, clone, tmp_path):
    revision = run(clone.fetch(commit(repo, "a")))
    shutil.rmtree(tmp_path / "cache")
    assert not run(clone.has(revision))
    assert run(clone.fetch(None)) == revision


def test_an_empty_repository_says_so(clone):
    with pytest.raises(SourceError, match="it is empty; push a commit first"):
        run(clone.fetch(None))


@pytest.mark.parametrize(
    ("ref", "cause"),
    [
        ("gone", "no branch or tag 'gone'"),
        ("both", "both a branch and a tag"),
        ("abcdef12", "no commit abcdef12"),
        ("1" * 40, "no commit 1111"),
        ("--upload-pack=true", "not a valid name"),
        ("main:refs/x", "not a valid name"),
        ("*", "not a valid name"),
    ],
)
def test_a_bad_ref_is_named(repo, clone, ref, cause):
    commit(repo, "a")
    repo.git("branch", "both")
    repo.git("tag", "both")
    with pytest.raises(SourceError, match=cause):
        run(clone.fetch(ref))


def test_the_users_config_works_but_not_their_hooks_or_repository(repo, tmp_path, monkeypatch):
    revision, other = commit(repo, "a"), Repo(tmp_path / "other")
    config = f'[url "{repo.url}"]\ninsteadOf = short:name\n[core]\nhooksPath = {tmp_path}\n'
    write_files(tmp_path, {"config": config, "reference-transaction": "#!/bin/sh\nexit 1\n"})
    (tmp_path / "reference-transaction").chmod(0o755)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other.path / ".git/objects"))
    monkeypatch.setenv("GIT_NAMESPACE", "elsewhere")
    monkeypatch.chdir(tmp_path)
    for url in ("short:name", "remote"):
        clone = GitCache(tmp_path / "cache").repository(url)
        assert run(clone.fetch(None)) == revision
        assert names(run(clone.read(revision, ""))) == ["a"]
    assert other.git("count-objects").startswith("0 objects")


def test_a_sha256_repository_works(repo, clone):
    shutil.rmtree(repo.path / ".git")
    repo.git("init", "--object-format=sha256")
    assert commit(repo, "a") == run(clone.fetch(None))
    assert names(run(clone.read(repo.head, ""))) == ["a"]
