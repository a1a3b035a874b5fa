"""Running without a policy that the user asked for is never right, so each fault is an error."""

import json

import pytest

from driftmend.core.problems import DriftmendError
from driftmend.engine.worker.policies.pack import Pack
from driftmend.engine.worker.policies.runner import PolicyRunner
from driftmend.programs.bundled import bundled
from tests.engine.trials import running

HEAD = "from pulumi_policy import *\n"


def one_policy(options="", name="mine"):
    policy = f"ResourceValidationPolicy('{name}', 'About.', print, {options})"
    return f"{HEAD}PolicyPack('p', [{policy}])"


@pytest.fixture
def load(tmp_path):
    def load(config="{}", main=None, **files):
        for name, text in (files | ({"__main__.py": main} if main else {})).items():
            (tmp_path / name).write_text(text)
        folders = [bundled("policies"), *([tmp_path] if main or files else [])]
        return PolicyRunner(list(map(Pack.load, folders)), ("c.json", config), 1).report()

    return load


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{\n"all": "mandatory",\n}', r":[23]: this is not JSON"),
        ("", ":1: this is not JSON"),
        ("[]", ": it must be a JSON object"),
        ('{\n"pined-image": "mandatory"}', ":2: no policy is named .* 'pinned-image'"),
        ('{\n\n"all": "mandatroy"}', ":3: all: .* did you mean 'mandatory'"),
        (
            '{"all": true}',
            ":1: all: true is not an enforcement level; use one of: advisory, mandatory, disabled",
        ),
        ('{"all": "remediate"}', ':1: all: "remediate" is not supported'),
        ('{"all": {"max": 1}}', ":1: all has no setting 'max'"),
        (
            '{"max-replicas": {\n"enforcementLevel": "on"}}',
            ":2: max-replicas: .on. is not an enforcement level",
        ),
        ('{"max-replicas": {\n"maxi": 3}}', ":2: max-replicas has no setting .* mean 'max'"),
        ('{"max-replicas": {\n"max": "3"}}', ":2: max-replicas: max: '3' is not of type 'integer'"),
        ('{"max-replicas": {"max": NaN}}', ": this is not JSON"),
        ('{"allowed-registries": {"registries": [1]}}', r":1: .* registries\[0\]: 1 is not"),
        ('{"all": "mandatory",\n"all": "disabled"}', ":2: 'all' is given twice"),
    ],
)
def test_a_fault_in_the_config_is_named_with_its_line(load, config, message):
    with pytest.raises(DriftmendError, match=f"^c.json{message}"):
        load(config)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"main": "\ndef ("}, "__main__.py:2: the policy pack did not load: SyntaxError"),
        ({"main": "import part", "part.py": "\n\n1 / 0"}, "part.py:3: .* ZeroDivisionError"),
        ({"main": "raise SystemExit"}, "__main__.py:1: .* sys.exit"),
        ({"main": HEAD}, "__main__.py: the policy pack never calls PolicyPack"),
        ({"main": f"{HEAD}PolicyPack('p', [])"}, "__main__.py:2: .* Missing policies"),
        ({"main": one_policy("remediate=print")}, ":2: policy mine is a remediation"),
        ({"main": one_policy("EnforcementLevel.REMEDIATE")}, ":2: policy mine is a remediation"),
        (
            {"main": one_policy("None, PolicyConfigSchema({'a': {}}, ['a'])")},
            ":2: policy mine needs the setting 'a'",
        ),
        ({"PulumiPolicy.yaml": "runtime: nodejs"}, "only Python packs"),
        ({"PulumiPolicy.yaml": "a: b\n c: d"}, "PulumiPolicy.yaml:2: the file cannot be read"),
        ({"PulumiPolicy.yaml": "runtime: {name: python}"}, "__main__.py: the file is missing"),
    ],
)
def test_a_fault_in_a_pack_is_named_with_its_line(load, files, message):
    with pytest.raises(DriftmendError, match=message):
        load(**files)


def test_a_remediation_may_be_disabled(load):
    report = load('{"mine": "disabled"}', one_policy("remediate=print"))
    assert "mine" not in [name for name, *_ in report["policies"]]


def test_a_policy_without_a_schema_takes_any_setting_but_a_misspelt_level(load):
    assert load('{"mine": {"team": "a"}}', one_policy())["packs"][1][2]["mine"]["team"] == "a"
    with pytest.raises(DriftmendError, match="did you mean 'enforcementLevel'"):
        load('{"mine": {"enforcement_level": "mandatory"}}', one_policy())


def test_a_name_overrides_all_wherever_it_stands_and_holds_for_every_pack(load):
    config = {"no-privileged": "advisory", "all": "mandatory"}
    report = load(json.dumps(config), one_policy(name="no-privileged"))
    advisory = [name for name, mandatory, *_ in report["policies"] if not mandatory]
    assert (advisory, len(report["policies"])) == (["no-privileged"] * 2, 8)


def test_the_fingerprint_follows_levels_settings_and_neighbours(load):
    main = f"import part\n{one_policy()}"
    prints = [
        load(config, main, **{"part.py": part})["fingerprint"]
        for config, part in [
            ("{}", ""),
            ('{"mine": "advisory"}', ""),
            ('{"mine": "mandatory"}', ""),
            ('{"max-replicas": {"max": 1}}', ""),
            ("{}", "A = 1"),
        ]
    ]
    assert prints[0] == prints[1]
    assert len(set(prints)) == 4


@pytest.mark.parametrize(
    ("main", "config", "message"),
    [
        ("import os\nos._exit(0)", "{}", "__main__.py:2: the policy pack ended its process"),
        (one_policy(), '{"mien": "mandatory"}', "c.json:1: no policy .* did you mean 'mine'"),
        (one_policy(), None, "c.json: the policy config cannot be read: No such file"),
    ],
)
def test_the_engine_does_not_start_without_its_policies(tmp_path, main, config, message):
    (tmp_path / "__main__.py").write_text(main)
    if config:
        (tmp_path / "c.json").write_text(config)
    engine = running(policy_folders=[tmp_path], policy_config=tmp_path / "c.json")
    with pytest.raises(DriftmendError, match=message), engine:
        pass
