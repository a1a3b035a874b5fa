"""A commit holds a filtered file as its filter stored it, which must never be applied."""

import random
from contextlib import closing

import pytest

from driftmend.source.filters import Filters
from driftmend.source.git.commit import CommitTree
from tests.support.shapes import config_map, names, problems

GENERATOR = {"secretGenerator": [{"name": "db", "files": ["password"]}]}
PATTERNS = [
    *("*", "**", "*.key", "/*.key", "a", "a/", "a/*", "a/**", "/a/**/x.key", "**/b/*", "b/x.key"),
    *("a/**/", "x.ke?", "[w-y].key", "[^x]*", "[!x]*", "my[[:space:]]file", '"my file"', "!x.key"),
    *(r"\*", r'"caf\303\251"', "# x.key", "a**", "*/*/*", "**/**/x.key"),
]
STATES = [
    "filter=one",
    "text filter=two -diff",
    "-filter",
    "!filter",
    "text",
    "hide",
    "hide -filter",
]
PATHS = [
    f"{folder}{name}"
    for folder in ("", "a/", "b/", "a/b/", "a/b/c/")
    for name in ("x.key", "z.key", "my file", "*", "café")
]


def test_a_filtered_manifest_is_refused_by_name_even_if_it_was_read_before(read):
    assert names(read({"app/a.yaml": config_map("a"), "app/b.yaml": config_map("b")})) == ["a", "b"]
    (problem,) = problems(read({".gitattributes": "app/a.yaml filter=crypt\n"}, "app"))
    assert problem.startswith("app/a.yaml: Git filters are not supported")
    assert '"crypt"' in problem


@pytest.mark.parametrize("path", ["password", "../keys/password"])
def test_a_generator_does_not_read_a_filtered_file(read, path):
    files = {
        ".gitattributes": "password filter=git-crypt diff=git-crypt\n",
        "app/kustomization.yaml": {"secretGenerator": [{"name": "db", "files": [path]}]},
        f"app/{path}".replace("app/../", ""): "c2VjcmV0",
    }
    contents = read(files, "app")
    assert contents.documents == ()
    assert 'the filter "git-crypt"' in problems(contents)[0]


def test_ciphertext_is_known_without_its_attribute(read):
    contents = read({"kustomization.yaml": GENERATOR, "password": b"\0GITCRYPT\0\x8f\x01"})
    assert problems(contents)[0].startswith("password: git-crypt is not supported")


def test_a_filter_on_what_is_not_read_does_no_harm(read):
    files = {".gitattributes": "*.png filter=lfs\nold/** filter=crypt\n", "logo.png": "x"}
    contents = read(files | {"a.yaml": config_map("a"), "old/b.yaml": "x"}, "", ["old"])
    assert (names(contents), problems(contents)) == (["a"], [])


def test_the_attributes_mean_what_they_mean_to_git(repo):
    chance = random.Random(1)

    def rules():
        return "".join(f"{chance.choice(PATTERNS)} {chance.choice(STATES)}\n" for _ in range(4))

    for _ in range(25):
        files = {".gitattributes": f"{rules()}[attr]hide filter=three\n"}
        files |= {"a/.gitattributes": rules(), "a/b/.gitattributes": rules()}
        revision = repo.commit(files)
        said = repo.git("check-attr", "-z", "filter", "--", *PATHS).split("\0")[2::3]
        expected = ["" if word in ("unspecified", "unset") else word for word in said]
        with closing(CommitTree(repo.path / ".git", revision)) as tree:
            assert list(map(Filters(tree).of, PATHS)) == expected, files
