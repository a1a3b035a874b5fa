"""Prints a checkout's constraints.txt, with each direct dependency pinned to its lower bound."""

import re
import sys
import tomllib
from pathlib import Path


def main(root: Path) -> None:
    lines = (root / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    del pins["pydantic-core"]  # Each release of pydantic needs exactly one release of it.
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    for dependency in project["dependencies"]:
        if not (bound := re.match(r"([\w.-]+)[>~]=([\d.]+)", dependency)):
            sys.exit(f"error: pyproject.toml: {dependency!r} needs a lower bound, as in name>=1.2")
        pins[bound[1].lower()] = bound[2]
    for name, version in pins.items():
        print(f"{name}=={version}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
