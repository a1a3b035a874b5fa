"""`demo --keep`."""

import json

import pytest

from tests.support.dashboard import announcing, fetch
from tests.support.product import COMMAND
from tests.support.waiting import eventually


@pytest.mark.usefixtures("servers")
def test_the_kept_demo_serves_its_dashboard_and_cleans_up_on_ctrl_c(tmp_path):
    with announcing([*COMMAND, "demo", "--keep"], {"TMPDIR": str(tmp_path)}) as address:

        def overview() -> dict | None:
            found = json.loads(fetch(f"{address}/api/owners")[1])
            return found if found["daemon"] else None

        states = {owner["name"]: owner["state"] for owner in eventually(overview)["owners"]}
        assert states == {"default": "Ready", "carts": "Ready", "web": "Ready"}
        assert list(tmp_path.glob("driftmend-demo-*"))
    assert not list(tmp_path.glob("driftmend-demo-*"))
