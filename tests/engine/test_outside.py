"""`Engine.code` covers all that users' code reads, or is None."""

import sys

import pytest

from tests.engine.trials import running
from tests.support.authoring import resource, write_stack

KIND = "test.example/v1/Reader"


@pytest.fixture
def code_after(tmp_path):
    (folder := tmp_path / "stacks").mkdir()

    def code_after(on_loading="", body="pass"):
        file = write_stack(folder, KIND, body=body)
        file.write_text(f"import os, pathlib, subprocess\n{on_loading}\n{file.read_text()}")
        with running(folder) as trials:
            owner = resource(KIND)
            owner["metadata"]["namespace"] = "shop"
            assert trials.render(owner).problems == ()
            return trials.engine.code

    return code_after


def test_it_follows_what_is_read_on_loading_and_nothing_else(code_after, tmp_path, monkeypatch):
    (file := tmp_path / "far.txt").write_text("one")
    reading = f"os.getenv('WANTED'), open({str(file)!r}).read()"
    first = code_after(reading)
    monkeypatch.setenv("HOSTNAME", "another-pod")
    assert code_after(reading) == first is not None

    file.write_text("two")
    second = code_after(reading)
    monkeypatch.setenv("WANTED", "now")
    assert len({first, second, code_after(reading)}) == 3


@pytest.mark.parametrize(
    "body",
    [
        "os.getenv('LATE')",
        "os.environ.get('PYTHON_IMAGE')",
        "open(FAR).read()",
        "os.listdir(os.path.dirname(FAR))",
        f"subprocess.run([{sys.executable!r}, '-Sc', ''])",
    ],
)
def test_what_a_render_takes_from_elsewhere_leaves_none(code_after, tmp_path, body):
    (file := tmp_path / "far.txt").write_text("one")
    assert code_after(f"FAR = {str(file)!r}", body) is None


def test_a_config_map_volume_has_the_same_one_in_each_pod(code_after, tmp_path):
    (own := tmp_path / "stacks" / "..2026_01_01_00_00_00.1").mkdir()
    first = code_after()
    own.rename(own.with_name("..2026_01_02_00_00_00.2"))
    assert code_after() == first is not None
