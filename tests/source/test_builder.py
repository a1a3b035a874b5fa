"""A new builder, or a layer over a tree, needs no change to the reader."""

import asyncio
import codecs
import json
import posixpath
from contextlib import closing, nullcontext

import pytest

from driftmend.source import reader
from driftmend.source.build import builders
from driftmend.source.builder import Builder, Built, Deferred, Inputs
from driftmend.source.charts.store import ChartStore
from driftmend.source.errors import Refusal
from driftmend.source.git.commit import CommitTree
from driftmend.source.memo import Memo
from driftmend.source.tree import Mode, Tree
from driftmend.source.yaml.objects import read_objects
from tests.support.shapes import config_map, names, problems


class Lists(Builder[Inputs]):
    """Takes a folder with a `names.txt`, and makes a ConfigMap of each word in that file."""

    markers = ("names.txt",)

    def __init__(self):
        self.runs = 0
        self.repeatable = True

    def inputs(self, tree, entry, path):
        file = tree.child(entry, "names.txt") if entry.mode is Mode.FOLDER else None
        return file and Inputs(entry, tree.show(posixpath.join(path, "names.txt")), {"names": file})

    def build(self, tree, inputs):
        words = tree.read(inputs.files["names"]).decode().split()
        if not words:
            raise Refusal("it names nothing")

        async def run():
            self.runs += 1
            data = "".join(json.dumps(config_map(word)) for word in words).encode()
            return Built(read_objects(data, inputs.file), len(data), self.repeatable)

        return Deferred(run, 0)


class Rot13(Tree):
    """Decrypts the files named `*.enc.yaml` of another tree."""

    def __init__(self, tree):
        self.tree = tree

    def names(self, folder):
        return self.tree.names(folder)

    def child(self, folder, name):
        return self.tree.child(folder, name)

    def read(self, entry):
        data = self.tree.read(entry)
        return rot13(data.decode()).encode() if entry.path.endswith(".enc.yaml") else data


def rot13(text):
    return codecs.encode(text, "rot13")


@pytest.fixture
def lists():
    return Lists()


@pytest.fixture
def read(repo, lists, tmp_path):
    memo, built_in = Memo(), builders(ChartStore(tmp_path / "charts"))

    def commit_and_read(files, path="", layer=lambda tree: tree):
        with closing(CommitTree(repo.path / ".git", repo.commit(files))) as commit:
            tree = nullcontext(layer(commit))
            return asyncio.run(reader.read_tree(tree, path, (), (*built_in, lists), memo))

    return commit_and_read


def test_a_new_builder_gets_its_folder_whole(read):
    contents = read({"a.yaml": config_map("a"), "x/names.txt": "b c", "x/template.yaml": "["})
    assert names(contents) == ["a", "b", "c"]
    assert names(read({}, "x/names.txt")) == ["b", "c"]


def test_it_builds_again_only_when_its_inputs_change(read, lists):
    (first,) = read({"x/names.txt": "a"}).documents
    (again,) = read({"x/notes.txt": "no input"}).documents
    assert again is first
    assert lists.runs == 1
    assert names(read({"x/names.txt": "b"})) == ["b"]


def test_a_result_that_may_not_repeat_is_not_kept(read, lists):
    lists.repeatable = False
    assert read({"x/names.txt": "a"}).documents
    assert read({}).documents
    assert lists.runs == 2


def test_its_refusal_names_its_file_and_stops_no_other_build(read):
    contents = read({"x/names.txt": "", "y/names.txt": "a"})
    assert problems(contents) == ["x/names.txt: it names nothing"]
    assert len(contents.documents) == 1


def test_every_builder_sees_what_a_layer_over_the_tree_decrypted(read):
    files = {
        "a.enc.yaml": rot13(json.dumps(config_map("a"))),
        "k/b.enc.yaml": rot13(json.dumps(config_map("b"))),
        "k/kustomization.yaml": {"resources": ["b.enc.yaml"], "namePrefix": "k-"},
    }
    assert names(read(files, layer=Rot13)) == ["a", "k-b"]
