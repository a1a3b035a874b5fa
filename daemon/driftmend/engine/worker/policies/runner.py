"""The requests that concern policies: check each of some intents, or all of them as a whole."""

import asyncio
import json
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from inspect import isawaitable
from types import MappingProxyType
from typing import Any

import orjson
from pulumi_policy import (
    PolicyResource,
    ResourceValidationArgs,
    ResourceValidationPolicy,
    StackValidationArgs,
    StackValidationPolicy,
)

from driftmend.core.objects.identity import Json
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import printable
from driftmend.engine.protocol import Finding
from driftmend.engine.worker.blame import one_line
from driftmend.engine.worker.fingerprint import fingerprint
from driftmend.engine.worker.link import Link
from driftmend.engine.worker.policies.config import LEVEL, ConfigFile, effective
from driftmend.engine.worker.policies.pack import Pack
from driftmend.engine.worker.policies.subject import Redactor, Subject, as_pulumi_would
from driftmend.engine.worker.sdk.policy import NOT_APPLICABLE, cause_of
from driftmend.engine.worker.transcript import Transcript

_NO_TAGS: MappingProxyType[str, str] = MappingProxyType({})

Reported = list[tuple[str, str | None]]
"""The messages that a policy reported, each with the URN that it gave."""


@dataclass(frozen=True, slots=True)
class _Enabled:
    number: int
    pack: Pack
    policy: ResourceValidationPolicy | StackValidationPolicy
    mandatory: bool
    settings: str


class PolicyRunner:
    """The first pack is the bundled one. It changes nothing and ends, so it needs no guard."""

    def __init__(self, packs: Sequence[Pack], config: tuple[str, str], timeout: float) -> None:
        file = ConfigFile(*config, packs)
        self._packs = packs
        self._timeout = timeout
        self._configs = [
            {policy.name: effective(pack, policy, file) for policy in pack.recording.policies}
            for pack in packs
        ]
        self._enabled: list[_Enabled] = []
        for pack, entries in zip(packs, self._configs, strict=True):
            for policy in pack.recording.policies:
                settings = dict(entries[policy.name])
                if (level := settings.pop(LEVEL)) == "disabled":
                    continue
                if not isinstance(policy, ResourceValidationPolicy | StackValidationPolicy):
                    message = "is neither a resource validation nor a stack validation"
                    raise DriftmendError(f"{pack.origin(policy)}: policy {policy.name} {message}")
                number, mandatory = len(self._enabled), level == "mandatory"
                self._enabled.append(
                    _Enabled(number, pack, policy, mandatory, json.dumps(settings))
                )
        self._bundled = [(e, json.loads(e.settings)) for e in self._enabled if e.pack is packs[0]]

    def report(self) -> Json:
        """What `Packs.unpack` reads."""
        parts = list(zip(self._packs, self._configs, strict=True))
        origins = [each.pack.origin(each.policy) for each in self._enabled]
        return {
            "packs": [(str(pack.folder), str(pack.main), config) for pack, config in parts],
            "policies": [
                (e.policy.name, e.mandatory, _is_of_stack(e), (origin.file, origin.line))
                for e, origin in zip(self._enabled, origins, strict=True)
            ],
            "fingerprint": fingerprint(
                sorted(fingerprint([pack.fingerprint(), config]) for pack, config in parts)
            ),
        }

    def check(self, request: Json, link: Link, transcript: Transcript) -> object:
        subjects = _subjects(request, transcript)
        findings: list[Finding] = []
        for n, subject in enumerate(subjects):
            props = orjson.loads(subject.body)
            for each, settings in self._bundled:
                args = _args(subject, props, None, settings)
                findings += _findings(each, args, n, {}, subject.secrets)
        for each, n in self._calls(request, link, range(len(subjects)), of_stack=False):
            props, options = subjects[n].fresh()
            args = _args(subjects[n], props, options, as_pulumi_would(each.settings))
            findings += _findings(each, args, n, {}, subjects[n].secrets)
        return list(map(tuple, findings))

    def check_stack(self, request: Json, link: Link, transcript: Transcript) -> object:
        subjects = _subjects(request, transcript)
        by_urn = {subject.urn: n for n, subject in enumerate(subjects)}
        secrets = frozenset(secret for subject in subjects for secret in subject.secrets)
        findings: list[Finding] = []
        for each, _ in self._calls(request, link, [None], of_stack=True):
            resources, settings = _resources(subjects), as_pulumi_would(each.settings)
            args = StackValidationArgs(resources, settings, _NO_TAGS)
            findings += _findings(each, args, None, by_urn, secrets)
        return list(map(tuple, findings))

    def _calls(
        self, request: Json, link: Link, subjects: Sequence[Any], *, of_stack: bool
    ) -> Iterator[tuple[_Enabled, Any]]:
        """The calls to users' policies, each announced so that a crash can be put down to it."""
        skip = set(map(tuple, request["skip"]))
        for pack in self._packs[1:]:
            its = [e for e in self._enabled if e.pack is pack and _is_of_stack(e) == of_stack]
            with pack.environment.entered() if its else nullcontext():
                for each in its:
                    for subject in subjects:
                        if (each.number, subject) not in skip:
                            link.begin((each.number, subject), self._timeout)
                            yield each, subject


def _is_of_stack(each: _Enabled) -> bool:
    return isinstance(each.policy, StackValidationPolicy)


def _subjects(request: Json, transcript: Transcript) -> list[Subject]:
    subjects = list(map(Subject, request["intents"]))
    transcript.secrets += [secret for subject in subjects for secret in subject.secrets]
    return subjects


def _args(subject: Subject, props: Any, options: Any, settings: Json) -> ResourceValidationArgs:
    urn, name = subject.urn, subject.key.name
    return ResourceValidationArgs(subject.type, props, urn, name, options, None, settings, _NO_TAGS)


def _resources(subjects: list[Subject]) -> list[PolicyResource]:
    resources = []
    for subject in subjects:
        (props, options), name = subject.fresh(), subject.key.name
        resources.append(
            PolicyResource(subject.type, props, subject.urn, name, options, None, None, [], {})
        )
    by_key = {subject.key: each for subject, each in zip(subjects, resources, strict=True)}
    for subject, resource in zip(subjects, resources, strict=True):
        resource.dependencies += [by_key[key] for key in subject.needs if key in by_key]
    return resources


def _call(each: _Enabled, args: Any) -> tuple[Reported, BaseException | None]:
    reported: Reported = []

    def report_violation(message: str, urn: str | None = None) -> None:
        if (message and not isinstance(message, str)) or not isinstance(urn, str | None):
            raise TypeError("report_violation takes a message and a URN, both strings")
        reported.append((message, urn))

    try:
        result = each.policy.validate(args, report_violation)
        if result is not None and isawaitable(result):
            asyncio.run(_awaited(result))
    except NOT_APPLICABLE:
        pass
    except BaseException as error:
        if isinstance(cause := cause_of(error), MemoryError):
            raise cause from None
        return reported, cause
    return reported, None


async def _awaited(result: Awaitable[object]) -> None:
    await result


def _findings(
    each: _Enabled, args: Any, subject: int | None, by_urn: dict[str, int], secrets: frozenset[str]
) -> Iterator[Finding]:
    reported, error = _call(each, args)
    if not (reported or error):
        return
    redact, policy = Redactor(secrets), each.policy
    for message, urn in reported:
        text = redact(message) if message else policy.description
        text = f"{text} ({policy.remediation_steps})" if policy.remediation_steps else text
        yield Finding(each.number, by_urn.get(urn or "", subject), printable(one_line(text)), False)
    if error:
        problem = each.pack.blame.problem(error, each.pack.origin(policy), redact, actor="it")
        # An exception may quote a mere piece of a value, which no search would find.
        cause = type(error).__name__ if secrets else printable(problem.message)
        text = f"{problem.origin}: the policy failed: {cause}; mend it or disable it"
        yield Finding(each.number, subject, text, True)
