import pytest

from tests.support.shapes import config_map, names, problems

FILES = {
    "clusters/prod/app.yaml": config_map("app"),
    "clusters/prod/docs/sample.yaml": config_map("sample"),
    "clusters/prod/web/docs/deep.yaml": config_map("deep"),
}


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        ("docs/**", "app deep"),
        ("./docs/", "app deep"),
        ("clusters/prod/docs/**", "app deep"),
        ("/clusters/*/docs", "app deep"),
        ("docs", "app"),
        ("**/docs/**", "app"),
        ("s*.yaml", "app deep"),
        ("clusters/prod/*.yaml", "sample deep"),
        ("prod", "app sample deep"),
        ("clusters/**", "app sample deep"),
    ],
)
def test_a_pattern_counts_from_the_path_or_from_the_repository(read, pattern, kept):
    assert names(read(FILES, "clusters/prod", [pattern])) == kept.split()


@pytest.mark.parametrize("pattern", ["docs/**", "app/docs/**"])
@pytest.mark.parametrize("file", ["Chart.yaml", "kustomization.yaml"])
def test_an_excluded_folder_is_not_looked_into(read, pattern, file):
    contents = read({"app/a.yaml": config_map("a"), f"app/docs/{file}": "["}, "app", [pattern])
    assert (names(contents), problems(contents)) == (["a"], [])


@pytest.mark.parametrize("pattern", ["../docs", "a\\", "[z-a]"])
def test_a_bad_pattern_is_named(read, pattern):
    (problem,) = problems(read(FILES, "clusters/prod", [pattern]))
    assert f"exclude {pattern!r}" in problem
