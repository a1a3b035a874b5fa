"""Kinds that are shipped as packages load through an entry point, in the workers only."""

import os
import sys

from driftmend.core.objects.identity import GroupKind
from driftmend.core.problems import Origin
from tests.engine.trials import running

STACK = """\
import pulumi_kubernetes as k8s
from driftmend import Resource, Spec, stack

class Empty(Spec):
    pass

@stack("acme.example/v1", "{kind}", children=["v1/ConfigMap"])
def program(owner: Resource[Empty]) -> None:
    k8s.core.v1.ConfigMap(owner.name)
"""
FILES = {
    "acme-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
    "acme-1.0.dist-info/entry_points.txt": (
        "[driftmend.stacks]\na = acme.kinds\nb = acme_single\n"
        "c = acme_gone\nd = acme_single:program"
    ),
    "acme/__init__.py": "",
    "acme/kinds/__init__.py": "from .site import program",
    "acme/kinds/site.py": STACK.format(kind="Site"),
    "acme/kinds/shop.py": STACK.format(kind="Shop"),
    "acme/kinds/broken.py": STACK.format(kind="Broken") + "1 / 0",
    "acme/kinds/fatal.py": "import os\nos._exit(1)",
    "acme_single.py": STACK.format(kind="Single"),
}


def test_an_entry_point_brings_the_kinds_of_a_module_or_a_package(tmp_path, monkeypatch, trials):
    site = tmp_path / "site-packages"
    for name, text in FILES.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)

    def owner(kind):
        metadata = {"name": "a", "namespace": "shop"}
        return {"apiVersion": "acme.example/v1", "kind": kind, "metadata": metadata}

    with running() as started:
        engine = started.engine
        for kind, file in [("Site", "acme/kinds/site.py"), ("Single", "acme_single.py")]:
            (child,) = started.render(owner(kind)).intents
            assert child.origin == Origin(str(site / file), 9)
        assert GroupKind("acme.example", "Shop") in engine.kinds
        assert {str(problem.origin) for problem in engine.load_problems} == {
            f"{site}/acme/kinds/fatal.py:2",
            f"{site}/acme/kinds/broken.py:10",
            "entry point driftmend.stacks",
        }
        # A render with a problem prunes nothing.
        assert started.render(owner("Broken")).problems
    assert not [name for name in sys.modules if name.startswith("acme")]
