"""Every YAML and Python example of the README and the manual works as it is written.

A block is either whole objects or a whole file with its path. A page's files share a directory.
"""

import asyncio
import json
import re
import shutil
import subprocess

import pytest
import yaml

from driftmend.owners.chart.crd import chart_faults
from driftmend.owners.gitsync.crd import gitsync_faults
from driftmend.programs.fetch import program
from driftmend.source.remote.address import Address
from tests.support.authoring import python
from tests.support.cluster import fresh_cluster
from tests.support.manual import PAGES, ROOT
from tests.support.product import Driftmend, run
from tests.support.repo import write_files

EXAMPLES = {
    name: found
    for name, page in PAGES.items()
    if (found := [block for block in page.blocks if block.language in ("yaml", "python")])
}
FETCHING = {"GitSync": gitsync_faults, "Chart": chart_faults}
KNOWN_FILES = r"stacks/\w+\.py|samples/\w+\.yaml|kustomization\.yaml|policies/[\w.]+"


def files_of(page):
    return {block.path: block.text for block in EXAMPLES[page] if block.path}


def objects_of(page):
    blocks = (b for b in EXAMPLES[page] if not b.path or b.path.startswith("samples/"))
    return [manifest for block in blocks for manifest in yaml.safe_load_all(block.text)]


def pages_with(pattern):
    pages = [page for page in EXAMPLES if any(re.match(pattern, path) for path in files_of(page))]
    assert pages
    return pytest.mark.parametrize("page", pages)


@pytest.fixture
def folder(page, tmp_path):
    (tmp_path / "page" / "stacks").mkdir(parents=True)
    write_files(tmp_path / "page", files_of(page))
    return tmp_path / "page"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with fresh_cluster(controllers=False) as running:
        Driftmend(running.daemon_kubeconfig, tmp_path_factory.mktemp("install"))("install")
        running.kubectl("create", "namespace", "shop")
        yield running


@pytest.mark.parametrize("page", EXAMPLES)
def test_each_example_is_of_a_sort_that_is_checked(page):
    paths = [block.path for block in EXAMPLES[page] if block.path]
    assert len(paths) == len(set(paths))
    assert [path for path in paths if not re.fullmatch(KNOWN_FILES, path)] == []
    assert all(block.path for block in EXAMPLES[page] if block.language == "python")


@pytest.mark.parametrize("page", [page for page in EXAMPLES if objects_of(page)])
def test_the_objects_render_and_the_server_accepts_them(cluster, page, folder, tmp_path):
    driftmend, objects = Driftmend(cluster.daemon_kubeconfig, tmp_path), objects_of(page)
    if any((folder / "stacks").iterdir()):
        driftmend("install", "--stacks", folder / "stacks")
    # A GitSync or a Chart would fetch from its example's host, so only its spec is checked.
    for manifest in objects:
        if faults_of := FETCHING.get(manifest["kind"]):
            assert not faults_of(manifest)
    rendered = []
    if local := [each for each in objects if each["kind"] not in FETCHING]:
        without_status = [{k: v for k, v in each.items() if k != "status"} for each in local]
        (folder / "all.yaml").write_text(yaml.safe_dump_all(without_status))
        result = driftmend("render", "all.yaml", "--stacks", "stacks", "-o", "json", cwd=folder)
        rendered = json.loads(result.stdout)["items"]
        assert len(rendered) >= len(local)
    everything = yaml.safe_dump_all([*objects, *rendered])
    flags = ["--server-side", "--dry-run=server", "--validate=strict"]
    cluster.kubectl("apply", *flags, "-f", "-", input=everything)
    for manifest in [each for each in objects if "status" in each]:
        cluster.kubectl("create", "-f", "-", input=json.dumps(manifest))
        status = ["--subresource=status", "--output=json", "-f", "-"]
        stored = cluster.kubectl("apply", *flags, *status, input=json.dumps(manifest)).stdout
        assert json.loads(stored)["status"].items() >= manifest["status"].items()


@pages_with(r"stacks/(?!test_)")
def test_each_kind_has_a_resource_that_runs_it(page):
    code = "".join(files_of(page).values())
    kinds = set(re.findall(r'@stack\(\s*"([^"]+)",\s*"(\w+)"', code))
    assert len(kinds) == code.count("@stack(")
    assert kinds <= {(each["apiVersion"], each["kind"]) for each in objects_of(page)}


@pages_with(r"stacks/test_")
def test_the_tests_of_a_kind_pass(folder):
    assert " passed" in python("-m", "pytest", "-p", "no:cacheprovider", "stacks", cwd=folder)


@pages_with(r"policies/")
def test_the_policy_pack_finds_its_violation(folder):
    result = run("render", ROOT / "examples" / "shop", "--policies", folder / "policies", code=1)
    assert ["it has no team" in error for error in result.errors] == [True]


@pages_with(r"kustomization\.yaml")
def test_a_kustomization_builds_or_names_remote_bases_that_can_be_read(folder):
    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
    if remote := [each for each in kustomization["resources"] if "://" in each]:
        assert kustomization == {"resources": remote}
        addresses = [Address.parse(each, may_be_folder=True) for each in remote]
        assert all(each.ref if each.path else each.url.endswith(".yaml") for each in addresses)
        return
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    built = subprocess.check_output([asyncio.run(program("kustomize")), "build", folder], text=True)
    (image,) = kustomization["images"]
    assert f"image: {image['newName']}:{image['newTag']}" in built
