from pathlib import Path

import pytest
import yaml

from tests.support.product import run

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parents[2] / "crds"


def test_the_committed_crds_are_those_that_the_types_give():
    printed = yaml.safe_load_all(run("crds").stdout)
    generated = {f"{each['metadata']['name']}.yaml": each for each in printed}
    committed = {file.name: yaml.safe_load(file.read_text()) for file in FOLDER.glob("*.yaml")}
    assert len(generated) >= 3
    assert committed == generated, "crds/ is stale; run scripts/crds"
