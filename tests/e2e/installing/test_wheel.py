from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

from tests.support.authoring import ROOT


def test_the_wheel_is_typed_and_has_all_that_new_reads(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    templates = (f"cli/templates/{name}.py.in" for name in ("stack", "test", "test_copy"))
    stacks = (f"bundled/stacks/{name}.py" for name in ("memcached", "module", "_common"))
    wanted = ("py.typed", *stacks, *templates)
    assert {f"driftmend/{name}" for name in wanted} <= names
