"""The scripts of a fresh clone explain a Python that they cannot use."""

import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def run_with(tmp_path, pytestconfig):
    """Runs a script in a copy of the checkout, with a Python that first runs `prelude`."""
    shutil.copytree(pytestconfig.rootpath / "scripts", tmp_path / "scripts")
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(pytestconfig.rootpath / name, tmp_path)

    def run(script, prelude):
        (tmp_path / "sitecustomize.py").write_text(f"import sys; {prelude}")
        environment = {**os.environ, "PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}
        command = [tmp_path / "scripts" / script]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("script", ["demo", "test"])
@pytest.mark.parametrize(
    ("prelude", "advice"),
    [
        ("sys.version_info = (3, 10, 0)", "needs Python 3.11 or later"),
        ("sys.modules['ensurepip'] = None", "install python3-venv"),
    ],
    ids=["old", "no-venv"],
)
def test_an_unfit_python_gets_one_line_of_advice(run_with, tmp_path, script, prelude, advice):
    done = run_with(script, prelude)
    [line] = done.stderr.splitlines()
    assert advice in line
    assert done.returncode == 1
    assert not (tmp_path / ".venv").exists()
