import gzip
import tarfile

import pytest

from driftmend.source import limits
from driftmend.source.charts.package import Budget, flattened, pack, unpack
from driftmend.source.errors import Refusal
from tests.support.charts import archive, chart_files


def entry(name, type_=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = type_, "values.yaml"
    return member


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        (entry("app/../../evil"), "leaves the chart's directory"),
        (entry("app\\..\\..\\evil"), "leaves the chart's directory"),
        (entry("/tmp/evil"), "leaves the chart's directory"),
        (entry("app/link", tarfile.SYMTYPE), "is a link"),
        (entry("app/link", tarfile.LNKTYPE), "is a link"),
        (entry("app/pipe", tarfile.FIFOTYPE), "not a regular file"),
    ],
)
def test_an_entry_must_be_a_plain_file_inside_the_chart_also_in_a_subchart(member, cause):
    bad = archive(chart_files(), member)
    with pytest.raises(Refusal, match=cause):
        unpack(bad)
    with pytest.raises(Refusal, match=f"charts/sub.tgz: .*{cause}"):
        flattened({"charts/sub.tgz": bad})


@pytest.mark.parametrize(
    "data", [b"<html>", gzip.compress(b"text"), archive(chart_files())[:-30]], ids=range(3)
)
def test_what_is_no_archive_is_refused(data):
    with pytest.raises(Refusal, match="damaged, or is not a gzipped tar file"):
        unpack(data)


def test_subcharts_count_against_the_limits_of_their_chart():
    one = archive(chart_files(more={"big": bytes(600_000)}))
    two = {"charts/a.tgz": one, "charts/b.tgz": one}
    assert len(flattened(two, Budget(size=2_000_000, files=6))) == 6
    with pytest.raises(Refusal, match="larger than the limit"):
        flattened(two, Budget(size=1_000_000))
    with pytest.raises(Refusal, match="more files than the limit"):
        flattened(two, Budget(files=5))


def test_archives_within_archives_end_at_the_limit():
    files = chart_files()
    for _ in range(limits.SUBCHART_DEPTH):
        files = chart_files(more={"charts/sub.tgz": archive(files)})
    assert flattened({"charts/sub.tgz": files["charts/sub.tgz"]})
    with pytest.raises(Refusal, match="nested deeper than the limit of 10"):
        flattened({"charts/sub.tgz": archive(files)})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"charts/a/Chart.yaml": b"name: ../../x"}, "charts/a/Chart.yaml: .* not a valid name"),
        ({"Chart.yaml": b""}, "Chart.yaml: name is missing"),
        ({"Chart.yaml": b"a: b\n c: ["}, "Chart.yaml:2: "),
        ({"values.schema.json": b"{\n,}"}, "values.schema.json:2: not valid JSON"),
        ({"templates/..\\..\\x": b""}, "must not have a backslash"),
    ],
)
def test_what_helm_would_misread_does_not_reach_it(files, cause):
    with pytest.raises(Refusal, match=cause):
        pack(files)
