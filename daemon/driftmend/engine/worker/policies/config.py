"""Works out each policy's level and settings as Pulumi does, but lets no misspelling pass."""

import json
import re
from collections.abc import Collection, Sequence
from enum import Enum
from typing import Any, NoReturn

from pulumi_policy import Policy, ResourceValidationPolicy

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dotted
from driftmend.core.problems import DriftmendError, Origin
from driftmend.core.wording import closest
from driftmend.engine.worker.blame import one_line
from driftmend.engine.worker.policies.pack import Pack

LEVEL = "enforcementLevel"
_LEVELS = ("advisory", "mandatory", "disabled")


class ConfigFile:
    """The user's file, with each entry in the long form."""

    def __init__(self, name: str, text: str, packs: Sequence[Pack]) -> None:
        self._name, self._text = name, text
        self.entries: dict[str, Json] = {}
        try:
            given = json.loads(text, object_pairs_hook=self._once, parse_constant=self._no_number)
        except json.JSONDecodeError as error:
            raise DriftmendError(f"{name}:{error.lineno}: this is not JSON: {error.msg}") from None
        if not isinstance(given, dict):
            self.refuse('it must be a JSON object, such as {"pinned-image": "mandatory"}')
        policies = [policy for pack in packs for policy in pack.recording.policies]
        for key, value in given.items():
            named = [policy for policy in policies if policy.name == key]
            if not named and key != "all":
                names = ["all", *(policy.name for policy in policies)]
                self.refuse(f"no policy is named {key!r}; {_hint(key, names)}", key)
            self.entries[key] = value if isinstance(value, dict) else {LEVEL: value}
            self._check(key, named, is_long=isinstance(value, dict))

    def refuse(self, message: str, *keys: str) -> NoReturn:
        """Names the line of the last of these nested keys."""
        at = -1
        for key in keys:
            pattern = re.compile(rf"{re.escape(json.dumps(key, ensure_ascii=False))}\s*:")
            at = found.start() if (found := pattern.search(self._text, at + 1)) else at
        line = self._text.count("\n", 0, at) + 1 if at >= 0 else 0
        raise DriftmendError(f"{Origin(self._name, line)}: {one_line(message)}")

    def _check(self, name: str, policies: list[Policy], is_long: bool) -> None:
        entry = self.entries[name]
        if (level := entry.get(LEVEL, "advisory")) not in _LEVELS:
            fault = "is not supported" if level == "remediate" else "is not an enforcement level"
            message = f"{name}: {json.dumps(level)} {fault}; {_hint(str(level), _LEVELS)}"
            self.refuse(message, name, *([LEVEL] if is_long else []))
        known = [LEVEL, *(setting for policy in policies for setting in _schema(policy))]
        # A policy without a schema may read any setting.
        is_open = any(policy.config_schema is None for policy in policies)
        for setting in entry:
            like_level = setting.lower() == "level" or closest(setting, [LEVEL], 0.8)
            if setting not in known and (like_level or not is_open):
                message = f"{name} has no setting {setting!r}; {_hint(setting, known)}"
                self.refuse(message, name, setting)

    def _once(self, pairs: list[tuple[str, Any]]) -> Json:
        keys = [key for key, _ in pairs]
        if twice := [key for n, key in enumerate(keys) if key in keys[:n]]:
            self.refuse(f"{twice[0]!r} is given twice; keep one", twice[0], twice[0])
        return dict(pairs)

    def _no_number(self, word: str) -> NoReturn:
        self.refuse(f"this is not JSON: {word} is not a number")


def effective(pack: Pack, policy: Policy, file: ConfigFile) -> Json:
    """The policy's level and settings, once they have been checked."""
    entry, origin = _layered(pack, policy, file), pack.origin(policy)
    level = entry.pop(LEVEL)
    level = level.value if isinstance(level, Enum) else level
    remediates = isinstance(policy, ResourceValidationPolicy) and policy.has_remediation()
    if level == "remediate" or (remediates and level != "disabled"):
        raise DriftmendError(
            f"{origin}: policy {policy.name} is a remediation, which is not supported: "
            "what runs must be what Git says; make it a validation, or disable it"
        )
    if level not in _LEVELS:
        raise DriftmendError(f"{origin}: {policy.name}: {level!r} is not an enforcement level")
    try:
        settings: Json = json.loads(json.dumps(entry, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise DriftmendError(f"{origin}: {policy.name}: a setting is not JSON: {error}") from None
    _validate(policy, settings, origin, file)
    return {LEVEL: level, **settings}


def _layered(pack: Pack, policy: Policy, file: ConfigFile) -> Json:
    """The policy's defaults, then its pack's `initial_config`, then the file."""
    schema = _schema(policy)
    entry = {name: rules["default"] for name, rules in schema.items() if "default" in rules}
    entry[LEVEL] = policy.enforcement_level or pack.recording.level
    for layer in (pack.recording.initial_config, file.entries):
        for name in ("all", policy.name):
            given = layer.get(name, {})
            for key, value in (given if isinstance(given, dict) else {LEVEL: given}).items():
                # In the file, any other is meant for a policy of the same name in another pack.
                is_its = layer is not file.entries or policy.config_schema is None or key in schema
                if key == LEVEL or (name != "all" and is_its):
                    entry[key] = value
    return entry


def _validate(policy: Policy, settings: Json, origin: Origin, file: ConfigFile) -> None:
    schema = _schema(policy)
    for name in (policy.config_schema and policy.config_schema.required) or ():
        if name not in settings:
            message = f"policy {policy.name} needs the setting {name!r}; give it in --policy-config"
            raise DriftmendError(f"{origin}: {message}")
    given = file.entries.get(policy.name, {})
    for name, value in settings.items():
        if name not in schema or (name not in given and value == schema[name].get("default")):
            continue
        # Imported this late because it takes longer than loading the packs.
        import jsonschema

        try:
            jsonschema.validate(value, schema[name], jsonschema.Draft7Validator)
        except jsonschema.ValidationError as error:
            message = f"{policy.name}: {dotted((name, *error.absolute_path))}: {error.message}"
            if name in given:
                file.refuse(message, policy.name, name)
            raise DriftmendError(f"{origin}: {one_line(message)}") from None
        except Exception as error:
            cause = one_line(getattr(error, "message", None) or str(error))
            message = f"{policy.name}: the schema of {name} cannot be used: {cause}"
            raise DriftmendError(f"{origin}: {message}") from None


def _schema(policy: Policy) -> dict[str, Json]:
    return policy.config_schema.properties if policy.config_schema else {}


def _hint(word: str, choices: Collection[str]) -> str:
    meant = closest(word, choices)
    return f"did you mean {meant!r}?" if meant else f"use one of: {', '.join(choices)}"
