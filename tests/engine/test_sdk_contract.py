"""What `engine.worker.sdk` relies on in Pulumi's internals."""

import asyncio
import importlib
import inspect
import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args, get_origin

import hypothesis
import pulumi
import pulumi_kubernetes as k8s
import pytest
from hypothesis import strategies as st
from pulumi import _types, output
from pulumi.runtime import _depends_on, resource, rpc, settings, stack
from pulumi_policy import policy

from driftmend.engine.worker.child import Values
from driftmend.engine.worker.sdk import registration, running, support, values, wire
from tests.engine.trials import STACKS, trial


def parameters(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize("name", running.REPLACED)
def test_resources_reach_the_engine_through_the_functions_that_we_replace(name):
    original = getattr(resource, name)
    assert getattr(sys.modules["pulumi.resource"], name) is original
    ours = [each for each in parameters(getattr(registration, name)) if each != "_"]
    assert parameters(original)[: len(ours)] == ours
    inspect.signature(getattr(registration, name)).bind(*parameters(original))


@pytest.mark.parametrize(
    ("owner", "name", "expected"),
    [
        (rpc, "serialize_property", "value deps property_key resource_obj input_transformer typ"),
        (
            rpc,
            "translate_output_properties",
            "output output_transformer typ transform_using_type_metadata",
        ),
        (rpc, "_expand_dependencies", "deps from_resource"),
        (_depends_on, "_resolve_depends_on_urns", "depends_on from_resource"),
        (resource, "_translate_ignore_changes", "res typ ignore_changes"),
        (resource, "_translate_replace_on_changes", "res typ replace_on_changes"),
        (
            policy._PolicyAnalyzerServicer,
            "__init__",
            "self name version policies enforcement_level initial_config",
        ),
        (resource, "_translate_additional_secret_outputs", "res typ additional_secret_outputs"),
        (pulumi.log, "_log", "engine severity message"),
        (output, "_OutputData", "resources value is_known is_secret"),
        (output._OutputData, "__post_init__", "self"),
        (pulumi.ResourceOptions, "_depends_on_list", "self"),
        (stack, "run_in_stack", "func"),
    ],
)
def test_the_functions_that_we_call_take_what_we_pass(owner, name, expected):
    assert parameters(getattr(owner, name))[: len(expected.split())] == expected.split()


def test_options_are_copied_shallowly():
    options = pulumi.ResourceOptions(protect=True, ignore_changes=["a"])
    theirs, ours = vars(options._copy()), vars(running.copy_options(options))
    assert theirs.keys() == ours.keys()
    assert all(theirs[name] is ours[name] for name in theirs)


@st.composite
def values_of(draw, typ, depth=0):
    """Data or `Args` for one of the SDK's types, in either spelling, at times of a wrong shape."""
    typ = _types.unwrap_type(typ) if typ else None
    if depth > 4 or draw(st.integers(0, 19)) == 19:
        return draw(st.sampled_from([None, 1, {"host_ip": [{"a_b": 1}]}, [{"host_ip": "x"}]]))
    if _types.is_input_type(typ):
        types = _types.input_type_types(typ)
        names = {name: name for name in types} | _types.input_type_py_to_pulumi_names(typ)
        chosen = draw(st.lists(st.sampled_from([*names, "not_a_field"]), min_size=1, max_size=4))
        given = {name: draw(values_of(types.get(names.get(name)), depth + 1)) for name in chosen}
        if draw(st.booleans()):
            return given
        args = typ.__new__(typ)
        vars(args).update(given)
        return args
    if get_origin(typ) is Sequence:
        return [draw(values_of(get_args(typ)[0], depth + 1))]
    if get_origin(typ) is Mapping:
        return {"host_ip": draw(values_of(get_args(typ)[1], depth + 1))}
    return draw(st.sampled_from(["text", "text", 3, 0.5, 2.0, True, 2**63, rpc.UNKNOWN]))


@hypothesis.settings(
    derandomize=True,
    max_examples=150,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
@hypothesis.given(values_of(k8s.core.v1.PodSpecArgs))
def test_our_serializer_agrees_with_the_sdks(value):
    def outcome(serializing):
        try:
            return json.dumps(asyncio.run(serializing))
        except AssertionError as error:  # the SDK's answer to a list in the wrong place
            return str(error)

    typ, serializer = k8s.core.v1.PodSpecArgs, wire.Serializer()
    theirs = outcome(rpc.serialize_property(value, [], "spec", None, None, typ))
    assert outcome(serializer.serialize(value, "spec", typ)) == theirs
    if serializer.is_json:
        found = Values()
        assert json.dumps(values._plain(json.loads(theirs), (), found)) == theirs
        assert found == Values()


def test_our_serializer_agrees_with_the_sdks_on_outputs_and_their_sources():
    first, second = object(), object()

    def given(value, *sources, known=True, secret=False):
        data = asyncio.Future()
        data.set_result(output._OutputData(set(sources), value, known, secret))
        return pulumi.Output._from_data(data)

    async def outcome(ours):
        settings.SETTINGS.monitor_features = set(running._FEATURES.supportedFeatures)
        port = given({"container_port": given(80, second), "host_ip": given(None)}, first)
        value = {"ports": given([port]), "name": given("a", secret=True)}
        value["image"] = given(None, first, known=False)
        typ, serializer = k8s.core.v1.ContainerArgs, wire.Serializer()
        if ours:
            result = await serializer.serialize(value, "spec", typ)
        else:
            result = await rpc.serialize_property(value, serializer.sources, "spec", typ=typ)
        return result, set(serializer.sources), (await port._data).resources

    assert asyncio.run(outcome(ours=True)) == asyncio.run(outcome(ours=False))


def test_every_generated_args_class_keeps_its_properties_under_their_python_names():
    root = Path(k8s.__file__).parent
    files = [file.relative_to(root.parent).with_suffix("") for file in root.rglob("_inputs.py")]
    modules = [importlib.import_module(".".join(file.parts)) for file in files]
    members = (each for module in modules for each in vars(module).values())
    classes = [cls for cls in members if isinstance(cls, type) and wire._is_generated(cls)]
    assert k8s.core.v1.PodSpecArgs in classes
    for cls in classes:
        names = _types.input_type_py_to_pulumi_names(cls)
        args = cls.__new__(cls)
        vars(args).update({name: name for name in names})
        assert _types.input_type_to_dict(args) == {wired: name for name, wired in names.items()}


def test_the_callback_server_is_reached_through_the_names_that_we_replace():
    assert stack._get_callbacks is resource._get_callbacks is settings._get_callbacks


def test_the_options_that_we_support_exist():
    assert set(vars(pulumi.ResourceOptions())) > support.SUPPORTED_OPTIONS


INPUT_TYPES = """
import contextlib, importlib, pathlib, sys, typing
import pulumi, pulumi_kubernetes as k8s
from pulumi import _types
from driftmend.engine.worker.sdk.warming import plain_annotations

def meaning(typ):
    typ = _types.unwrap_type(typ)
    if _types._is_union_type(typ):
        return "one of", [meaning(each) for each in _types._wire_union_members(typ) or ()]
    if origin := typing.get_origin(typ):
        return origin, [meaning(each) for each in typing.get_args(typ)]
    return typ

root, real = pathlib.Path(k8s.__file__).parent, pulumi.Input
files = sorted(file.relative_to(root.parent) for file in root.glob("*/v*/__init__.py"))
with plain_annotations() if sys.argv[1] == "plain" else contextlib.nullcontext():
    modules = [importlib.import_module(".".join(file.parent.parts)) for file in files]
assert pulumi.Input is real
for module in modules:
    for cls in list(vars(module).values()):
        if isinstance(cls, type) and _types.is_input_type(cls):
            required = _types._required_property_names(cls)
            for name, typ in _types.input_type_types(cls).items():
                print(cls, name, meaning(typ), name in required)
"""


def test_plain_annotations_mean_the_same_to_the_sdk_in_every_input_type():
    ours, theirs = (
        subprocess.check_output([sys.executable, "-c", INPUT_TYPES, mode], text=True).splitlines()
        for mode in ("plain", "untouched")
    )
    assert len(theirs) > 5000
    assert [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]] == []


POSTPONING = """
import sys
from driftmend.engine.worker.postponed import import_pulumi
import_pulumi()
import pulumi, pulumi_kubernetes, pulumi_policy, pulumi_random
assert not {"pulumi.automation", "pulumi.dynamic", "dill", "opentelemetry.sdk"} & sys.modules.keys()

from pulumi.automation.errors import CommandError
assert pulumi.automation.CommandError is CommandError
assert pulumi.dynamic.ResourceProvider
assert not hasattr(pulumi, "other")
"""


def test_the_postponed_modules_load_when_they_are_used_and_no_sooner():
    subprocess.run([sys.executable, "-c", POSTPONING], check=True)


UNTOUCHED_SDK = """
import asyncio, json, sys
from pathlib import Path
import pulumi
from driftmend.core.objects.identity import Type
from driftmend.engine.worker.loader import Stacks
from driftmend.programs.bundled import bundled

stacks = Stacks([bundled("stacks"), Path(sys.argv[1])])
for file in stacks.files():
    stacks.load(file)

class Recorder(pulumi.runtime.Mocks):
    def new_resource(self, args):
        if args.custom:
            metadata = {"name": args.name, "namespace": "shop", **args.inputs.get("metadata", {})}
            made.append(args.inputs | {"metadata": metadata})
            return f"shop/{metadata['name']}", made[-1]
        return None, {}

    def call(self, args):
        raise NotImplementedError

asyncio.set_event_loop(asyncio.new_event_loop())  # The SDK needs one, and Python 3.14 makes none.
pulumi.runtime.set_mocks(Recorder())
results = []
for owner in json.load(sys.stdin):
    definition, made = stacks.definitions[Type.of(owner).group_kind], []
    pulumi.runtime.test(lambda: definition.program(definition.resource(owner)))()
    results.append(made)
print(json.dumps(results))
"""


def test_the_untouched_sdk_sends_the_same_manifests_over_its_protos(trials):
    def bundled(api_version, kind, spec):
        metadata = {"name": "shop", "namespace": "shop"}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}

    def by_name(manifests):
        return {(each["kind"], each["metadata"]["name"]): each for each in manifests}

    module = {"image": "web:1", "ports": [{"name": "http", "containerPort": 80}]}
    owners = [
        bundled("cache.example.com/v1alpha1", "Memcached", {"size": 2}),
        bundled("driftmend.dev/v1alpha1", "Module", module),
        trial("plain", "text"),
        trial("late_input"),
    ]
    reference = subprocess.run(
        [sys.executable, "-c", UNTOUCHED_SDK, STACKS],
        input=json.dumps(owners),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    for owner, theirs in zip(owners, json.loads(reference.stdout), strict=True):
        assert theirs
        assert by_name(each.manifest for each in trials.render(owner).intents) == by_name(theirs)
