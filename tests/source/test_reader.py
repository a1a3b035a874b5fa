import asyncio
import os
from pathlib import Path

import pytest

from driftmend.source import limits
from driftmend.source.builder import Built
from driftmend.source.contents import Contents
from driftmend.source.folder import read_path
from driftmend.source.memo import Memo
from tests.support.repo import Repo, write_files
from tests.support.shapes import config_map, names, problems


def test_endings_are_read_in_any_case_and_hidden_names_are_skipped(read):
    files = ["a.YAML", "b/c.yml", "b/d.Json", "e.txt", ".f.yaml", ".github/g.yaml"]
    assert names(read({file: config_map(Path(file).stem) for file in files})) == ["a", "c", "d"]


def test_all_bad_files_are_reported_in_order(read):
    contents = read({"b.yaml": "a: [", "a/z.yaml": "\nkind: X", "ok.yaml": config_map("ok")})
    assert [str(problem.origin) for problem in contents.problems] == ["a/z.yaml:2", "b.yaml:1"]


@pytest.mark.parametrize("path", ["x", "./x/", "x/a.yaml"])
def test_a_path_is_a_folder_or_a_file(read, path):
    contents = read({"x/a.yaml": config_map("a"), "b.yaml": config_map("b")}, path)
    assert [str(document.origin) for document in contents.documents] == ["x/a.yaml:1"]


def test_a_missing_path_differs_from_one_without_objects(read):
    assert read({"x/README": ""}, "x") == Contents()
    assert read({}, "y/z") == read({}, "x/README/z") == Contents(missing=True)


def test_excluded_files_are_not_read(read):
    bad = ["x/docs/a/b.yaml", "x/deep/a.tmpl.yaml", "x/chart/Chart.yaml", "x/top.yaml"]
    files = dict.fromkeys(bad, "[") | {"x/deep/top.yaml": config_map("a")}
    assert names(read(files, "x", ["docs/**", "*.tmpl.yaml", "chart/", "./top.yaml"])) == ["a"]


def test_a_helm_chart_is_refused_once(read):
    (problem,) = problems(read({"c/Chart.yaml": "name: c", "c/templates/a.yaml": "{{ if }}"}))
    assert problem.startswith("c/Chart.yaml: this directory is a Helm chart that no Chart names")


def test_a_submodule_is_refused_unless_excluded(read, repo):
    Repo(repo.path / "vendor").commit({"a.yaml": config_map("a")})
    (problem,) = problems(read({}))
    assert problem.startswith("vendor: Git submodules are not supported")
    assert names(read({}, "", ["vendor/**"])) == []


def test_links_inside_the_repository_are_followed(read, repo):
    write_files(repo.path, {"s/a.yaml": config_map("a"), "b.txt": config_map("b"), "x/k": ""})
    (repo.path / "x/shared").symlink_to("../s")
    (repo.path / "x/b.yaml").symlink_to("shared/../b.txt")
    assert names(read({}, "x")) == ["b", "a"]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("../outside.yaml", "leaves the repository"),
        ("{folder}/outside.yaml", "leaves the repository"),
        ("nothing", "points to nothing"),
        (".git/HEAD", "points to nothing"),
        ("link.yaml", "form a loop"),
        (".", "form a loop"),
    ],
)
def test_other_links_are_refused(read, repo, tmp_path, target, cause):
    write_files(tmp_path, {"outside.yaml": config_map("outside")})
    (repo.path / "link.yaml").symlink_to(target.format(folder=tmp_path))
    (problem,) = problems(read({}))
    assert problem.startswith("link.yaml: ")
    assert cause in problem


def test_a_large_file_is_refused_and_the_next_still_read(read, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    contents = read({"a.yaml": "#" * 1001, "b.yaml": config_map("b")})
    assert problems(contents)[0].startswith("a.yaml: the file is larger than the limit")
    assert len(contents.documents) == 1


@pytest.mark.parametrize("limit", ["OBJECTS", "FILES", "TOTAL_BYTES"])
def test_limits_hold_across_files(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    contents = read({f"{name}.yaml": config_map(name) for name in "abc"})
    assert "than the limit of" in problems(contents)[0]
    assert contents.documents == ()


def test_an_odd_file_name_stays_on_one_line(read):
    assert problems(read({"a\nb\x1b.yaml": "["}))[0].startswith("a\\nb\\x1b.yaml:1: ")


def test_origins_are_paths_as_the_user_typed_them(tmp_path, monkeypatch):
    write_files(tmp_path, {"apps/a.yaml": config_map("a"), "here/k": ""})
    monkeypatch.chdir(tmp_path / "here")
    for typed in (Path("../apps"), tmp_path / "apps"):
        (document,) = asyncio.run(read_path(typed)).documents
        assert document.origin.file == str(typed / "a.yaml")


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.yaml")
    assert "not a regular file" in problems(asyncio.run(read_path(tmp_path)))[0]


def test_the_memo_forgets_what_was_used_longest_ago():
    memo, known = Memo(capacity=25_000), Built(Contents(), 10_000)
    memo.put("a", "1", known)
    memo.put("b", "1", known)
    memo.get("a", "1")
    memo.put("c", "1", known)
    assert [memo.get(file, "1") for file in "abc"] == [known, None, known]


def test_the_memo_keeps_the_three_versions_of_a_file_that_were_used_last():
    memo, built = Memo(), Built(Contents(), 1)
    for version in "1231":
        assert memo.get("a", version) or memo.put("a", version, built)
    memo.put("a", "4", built)
    assert [memo.get("a", version) for version in "1234"] == [built, None, built, built]


def test_the_memo_keeps_two_versions_of_a_large_file():
    memo, built = Memo(), Built(Contents(), 900_000)
    for version in "123":
        memo.put("a", version, built)
    assert [memo.get("a", version) for version in "123"] == [None, built, built]


def test_the_memo_forgets_a_file_that_has_left_unless_it_is_the_last_or_has_come_back():
    memo = Memo()
    for files in ("abc", "bc", "ac", "c", "c"):
        memo.note_files("here", set(files))
        for file in files:
            assert memo.knows(file) or files == "abc"
            memo.put(file, "1", Built(Contents(), 1))
    memo.note_files("elsewhere", set())
    assert [memo.knows(file) for file in "abc"] == [True, False, True]


def test_a_build_that_is_larger_than_the_memo_is_still_handed_back():
    built = Built(Contents(), 10_000)
    assert Memo(capacity=1000).put("a", "1", built) is built
