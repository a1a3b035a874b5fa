"""Fetching from a chart repository and from a real registry."""

import asyncio
import base64
import json

import pytest

from driftmend.source import limits
from driftmend.source.charts.credentials import Credentials
from driftmend.source.charts.package import metadata_of, unpack
from driftmend.source.charts.store import ChartStore, NotCachedError, Wanted
from driftmend.source.errors import Refusal, SourceError
from tests.support.chart_servers import LOGIN, chart_repository, registry
from tests.support.charts import archive, chart_files, depending

pytestmark = pytest.mark.usefixtures("servers")

VERSIONS = ("1.0.0", "1.2.0", "1.3.0+build.7", "2.0.0-rc.1")


@pytest.fixture
def fetch(tmp_path):
    """The version that arrives. Each call is like a new process with the same cache."""

    async def fetched(url, version, secret=None, *, name="app", tenant="", offline=False):
        store, wanted = ChartStore(tmp_path, offline=offline), Wanted(url, name, version)
        credentials = Credentials.of(tenant, url, "login", secret or {})
        pin = await store.resolve(wanted, credentials)
        return metadata_of(await store.files(wanted, pin, credentials)).version

    return lambda *args, **more: asyncio.run(fetched(*args, **more))


@pytest.fixture(scope="module", params=["http", "https", "oci", "basic", "bearer"])
def source(request, servers):
    how = request.param
    opened = registry(None if how == "oci" else how)
    with chart_repository(private=how == "https") if "http" in how else opened as server:
        for version in VERSIONS:
            server.publish(chart_files(version))
        yield server


@pytest.fixture
def served():
    with chart_repository() as server:
        yield server


@pytest.fixture
def private():
    with chart_repository(private=True) as server:
        yield server


def test_every_source_gives_versions_and_ranges(source, fetch):
    asked = ("1.0.0", "~1.2", "", "1.3.0+build.7", "1.3.0", ">=2.0.0-0")
    found = [fetch(source.url, version, source.secret) for version in asked]
    assert found == ["1.0.0", "1.2.0", *["1.3.0+build.7"] * 3, "2.0.0-rc.1"]


def test_what_a_source_lacks_is_named(source, fetch):
    with pytest.raises(SourceError, match=r"chart app 3\.0\.0 of .*no such version.*2\.0\.0-rc\.1"):
        fetch(source.url, "3.0.0", source.secret)
    with pytest.raises(SourceError, match=r"chart apq of .*no such chart"):
        fetch(source.url, "", source.secret, name="apq")


@pytest.mark.parametrize("source", ["https", "basic", "bearer"], indirect=True)
def test_the_cache_serves_nobody_who_would_not_be_let_in(source, fetch):
    assert fetch(source.url, "1.0.0", source.secret) == "1.0.0"
    only_ca = {"ca.crt": source.secret["ca.crt"]}
    for secret in (only_ca, source.secret | {"password": b"wrong-guess"}):
        with pytest.raises(SourceError, match="authentication failed") as refused:
            fetch(source.url, "1.0.0", secret)
        assert "wrong-guess" not in str(refused.value)
    with pytest.raises(SourceError, match="certificate"):
        fetch(source.url, "1.2.0", {k: v for k, v in source.secret.items() if k != "ca.crt"})


@pytest.mark.parametrize("source", ["basic", "bearer"], indirect=True)
def test_a_docker_configuration_logs_in_to_the_hosts_that_it_names(source, fetch):
    def secret(host):
        auths = {host: {"auth": base64.b64encode(LOGIN.encode()).decode()}}
        config = json.dumps({"auths": auths}).encode()
        return {".dockerconfigjson": config, "ca.crt": source.secret["ca.crt"]}

    assert fetch(source.url, "1.0.0", secret(source.url.split("/")[2])) == "1.0.0"
    with pytest.raises(SourceError, match="authentication failed"):
        fetch(source.url, "1.0.0", secret("registry.example"))


def test_a_digest_pins_what_a_tag_no_longer_names_and_a_changed_blob_is_refused(fetch):
    with registry() as oci:
        digest = oci.publish(chart_files("1.0.0"))
        moved = oci.publish(chart_files("1.0.0", {"values.yaml": "key: moved"}))
        assert digest != moved
        assert fetch(oci.url, digest) == "1.0.0"
        with pytest.raises(SourceError, match="no such version"):
            fetch(oci.url, "sha256:" + "0" * 64)
        layer = json.loads(oci.blob(moved).read_bytes())["layers"][0]["digest"]
        oci.blob(layer).write_bytes(oci.blob(layer).read_bytes()[::-1])
        with pytest.raises(SourceError, match=f"wrong digest.*must be {layer}"):
            fetch(oci.url, moved)


def test_an_index_may_point_into_a_registry(served, fetch):
    with registry() as oci:
        oci.publish(chart_files())
        served.publish(chart_files(), urls=[f"{oci.url}/app:1.0.0"], digest="")
        assert fetch(served.url, "1.x") == "1.0.0"


def test_an_archive_must_have_the_digest_that_the_index_gives(served, fetch):
    served.files[served.publish(chart_files())] = archive(chart_files("6.6.6"))
    with pytest.raises(SourceError, match="the archive has the wrong digest"):
        fetch(served.url, "1.0.0")


def test_a_login_follows_neither_the_index_nor_a_redirect_to_another_host(private, served, fetch):
    named, redirected = (served.publish(chart_files(version)) for version in VERSIONS[:2])
    private.publish(chart_files("1.0.0"), urls=[served.url + named])
    private.redirects[private.publish(chart_files("1.2.0"))] = served.url + redirected
    assert [fetch(private.url, each, private.secret) for each in VERSIONS[:2]] == ["1.0.0", "1.2.0"]
    assert served.requests == [(named, None), (redirected, None)]
    assert {login for _, login in private.requests} == {LOGIN}


def test_a_version_is_fetched_once_and_a_range_is_asked_about_again(served, fetch):
    served.publish(chart_files("1.0.0"))
    assert fetch(served.url, "1.0.0") == fetch(served.url, "1.x") == "1.0.0"
    served.down = True
    assert fetch(served.url, "1.0.0") == fetch(served.url, "1.x", offline=True) == "1.0.0"
    with pytest.raises(SourceError, match="answered 503"):
        fetch(served.url, "1.x")
    with pytest.raises(SourceError, match="answered 503"):
        fetch(served.url, "1.0.0", tenant="team")
    served.requests.clear()
    with pytest.raises(NotCachedError):
        fetch(served.url, "2.x", offline=True)
    assert served.requests == []


def test_a_damaged_cache_is_filled_again(served, fetch, tmp_path):
    served.publish(chart_files())
    fetch(served.url, "1.0.0")
    for file in sorted(tmp_path.iterdir()):
        file.write_bytes(file.read_bytes()[:20])
        assert fetch(served.url, "1.0.0") == "1.0.0"


@pytest.mark.parametrize("index", [b"<html>Sign in</html>", b"entries: [", b"\xff\xfe", b""])
def test_a_page_that_is_no_index_is_named(served, fetch, index):
    served.files["/index.yaml"] = index
    with pytest.raises(SourceError, match=r"index\.yaml is not the index of a chart repository"):
        fetch(served.url, "")


def test_downloads_end_at_their_limits(served, fetch, monkeypatch):
    served.publish(chart_files("1.0.0"), bytes(limits.MIB + 1))
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", limits.MIB)
    with pytest.raises(SourceError, match="larger than the limit of 1 MiB"):
        fetch(served.url, "1.0.0")
    path = served.publish(chart_files("1.2.0"))
    served.redirects[path] = path
    with pytest.raises(SourceError, match="redirects more than 10 times"):
        fetch(served.url, "1.2.0")


def test_dependencies_come_at_the_versions_of_the_lock(served, tmp_path):
    for version in VERSIONS:
        served.publish(chart_files(version, name="sub"))
    wanted = {"name": "sub", "version": "1.x", "repository": served.url}

    def completed(*locked):
        lock = {"Chart.lock": {"dependencies": list(locked)}} if locked else {}
        files = unpack(archive(depending(chart_files(more=lock), wanted)))
        return asyncio.run(ChartStore(tmp_path).completed(files, Credentials()))

    files = completed(wanted | {"version": "1.2.0"})
    assert metadata_of(files, "charts/fetched-0")[:2] == ("sub", "1.2.0")
    with pytest.raises(Refusal, match=r"Chart\.lock is missing.*helm dependency update"):
        completed()
    with pytest.raises(Refusal, match=r"Chart\.lock is out of date"):
        completed(wanted | {"version": "0.9.0"})
