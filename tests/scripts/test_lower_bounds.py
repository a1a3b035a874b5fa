"""The pins that `scripts/test-range --lowest-dependencies` installs."""

import subprocess
import sys


def lower_bounds(pytestconfig, checkout):
    command = [sys.executable, pytestconfig.rootpath / "scripts/lower_bounds.py", checkout]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_dependency_has_a_lower_bound(pytestconfig):
    done = lower_bounds(pytestconfig, pytestconfig.rootpath)
    assert (done.returncode, done.stderr) == (0, "")


def test_bounds_replace_pins_and_a_dependency_without_one_is_named(pytestconfig, tmp_path):
    (tmp_path / "constraints.txt").write_text("# Pins.\na==9\nb==9\nc==9\npydantic-core==9\n")
    project = tmp_path / "pyproject.toml"
    project.write_text('[project]\ndependencies = ["a>=1.2,<10", "B~=3.4.0"]')
    assert lower_bounds(pytestconfig, tmp_path).stdout.split() == ["a==1.2", "b==3.4.0", "c==9"]

    project.write_text('[project]\ndependencies = ["a<10"]')
    done = lower_bounds(pytestconfig, tmp_path)
    assert (done.returncode, "'a<10' needs a lower bound" in done.stderr) == (1, True)
