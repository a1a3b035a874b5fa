from pathlib import Path

import tenant  # noqa: F401  (render finds the kinds that have been imported)

from driftmend import render

SAMPLE = Path(__file__).parent.parent / "samples" / "tenant.yaml"


def test_everything_is_in_the_tenants_namespace():
    namespace, *others = render(SAMPLE)
    assert namespace["metadata"] == {"name": "payments"}
    assert [child["metadata"]["namespace"] for child in others] == ["payments"] * 4


def test_each_group_gets_its_role():
    bindings = [child for child in render(SAMPLE) if child["kind"] == "RoleBinding"]
    granted = {each["roleRef"]["name"]: each["subjects"][0]["name"] for each in bindings}
    assert granted == {"admin": "payments-developers", "view": "support"}
