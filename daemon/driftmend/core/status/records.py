"""Writes problems, pending steps and advisories into a status, as data. `stored` reads them.

Each list is bounded in entries and in bytes, whatever the input. The same findings give the same
lists, so a quiet cluster gets no write. A list that is cut keeps its order and its variety: one
entry of each reason, then one for each related object, then those about a child that is not
healthy, and only then the rest.
"""

import json
from collections.abc import Container, Sequence

from driftmend.core.diff.changes import Change
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import dig
from driftmend.core.plan.plan import Op, Step
from driftmend.core.problems import CHILD_HELD, Problem
from driftmend.core.render.policy import Violation
from driftmend.core.status.conditions import Findings, timestamp
from driftmend.core.wording import brief, clip

CHANGES = "driftmend.dev/changes"
"""On a DriftMended Event: what was put back, as JSON."""

_MOST = {"problems": 30, "pending": 50, "advisories": 10}
_MOST_BYTES = 64 * 1024
"""Of one list. It is more than the largest entry takes, and etcd allows an object 1.5 MiB."""
_MOST_CHANGES = 10
_MOST_MANAGERS = 5
_MOST_DIGESTS = 4000
_LONGEST_VALUE = 120
_CONTEXT = 24
"""Characters before the first difference of two values that are too long to show whole."""
_LONGEST_NAME = 256
_LONGEST_TEXT = 1024


def record_fields(findings: Findings) -> Json:
    """The status fields. One that would be empty is None."""
    pending = sorted(findings.pending, key=lambda held: (held.step.only_adopts, held.step.key))
    lists = {
        "problems": _problems(findings),
        "pending": [_step(held.step) | {"reason": held.why.reason.value} for held in pending],
        "advisories": [_violation(each) for each in findings.violations if not each.mandatory],
    }
    unready = {key for key, health in (findings.health or {}).items() if not health.ready}
    urgent = {"pending": {at for at, held in enumerate(pending) if held.step.key in unready}}
    kept = {name: _fitting(lists[name], _MOST[name], urgent.get(name, ())) for name in lists}
    fields: Json = {name: [lists[name][at] for at in kept[name]] for name in lists}
    fields["omitted"] = _filled({name: len(lists[name]) - len(kept[name]) for name in lists})
    left_out = [held.step for at, held in enumerate(pending) if at not in kept["pending"]]
    fields["omittedDeletes"] = _deletes(left_out)
    return {name: value or None for name, value in fields.items()}


def changes_annotation(steps: Sequence[Step], most: int) -> dict[str, str]:
    records = [_step(step) for step in steps[:most]]
    kept = [records[at] for at in _fitting(records, most)]
    return {CHANGES: json.dumps({"steps": kept, "omitted": len(steps) - len(kept)})}


def _step(step: Step) -> Json:
    # Which values of a spec are secret is learnt by rendering it, and an invalid one cannot be.
    shown = () if step.invalid else step.changes[:_MOST_CHANGES]
    return _filled(
        {
            "object": _reference(step.key),
            "operation": step.op.value,
            "changes": [_change(each) for each in shown],
            "omittedChanges": len(step.changes) - len(shown),
            "managers": [clip(name, _LONGEST_NAME) for name in step.editors[:_MOST_MANAGERS]],
        }
    )


def _change(change: Change) -> Json:
    """Two long values, such as a file in a ConfigMap, are shown from where they begin to differ."""
    live, desired = brief(change.old), brief(change.new)
    old, new = (json.dumps(value, ensure_ascii=False) for value in (change.old, change.new))
    same = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    if same > 2 * _CONTEXT and (live, desired) != (old, new):
        live, desired = (clip(f"...{t[same - _CONTEXT :]}", _LONGEST_VALUE) for t in (old, new))
    return {"path": clip(change.path, _LONGEST_NAME), "live": live, "desired": desired}


def _deletes(steps: Sequence[Step]) -> Json:
    """Short enough for each of very many children to learn that it is to be pruned."""
    digests = [step.key.digest for step in steps if step.op is Op.DELETE]
    return _filled({"count": len(digests), "digests": digests[:_MOST_DIGESTS]})


def _problems(findings: Findings) -> list[Json]:
    """What has failed, then the children that fail, then what is held or waits."""
    policies = {each.problem: _violation(each) for each in findings.violations if each.mandatory}
    failed: list[Json] = []
    others: list[Json] = []
    for problem in findings.problems:
        record = _problem(problem) | policies.get(problem, {})
        (failed if problem.degrades else others).append(record)
    children = [
        {
            "reason": clip(failure.reason, _LONGEST_NAME),
            "message": clip(failure.message, _LONGEST_TEXT),
            "object": _reference(key),
        }
        | _filled({"since": (since := (findings.health or {})[key].since) and timestamp(since)})
        for key, failure in findings.failing_children(troubled=True)
    ]
    held = [
        {"reason": CHILD_HELD, "message": clip(message, _LONGEST_TEXT), "object": _reference(key)}
        for key, message in findings.held_children()
    ]
    return [*failed, *children, *others, *held]


def _problem(problem: Problem) -> Json:
    origin = problem.origin
    optional = {
        "object": _reference(problem.subject),
        "related": _reference(problem.related),
        "remedy": clip(problem.remedy, _LONGEST_TEXT),
        "field": clip(problem.field, _LONGEST_NAME),
        "safeguard": problem.safeguard and problem.safeguard.value,
        "file": origin and clip(origin.file, _LONGEST_TEXT),
        "line": origin and origin.line,
    }
    message = clip(problem.message, _LONGEST_TEXT)
    return {"reason": problem.reason.value, "message": message} | _filled(optional)


def _violation(violation: Violation) -> Json:
    return {
        "policy": clip(violation.policy, _LONGEST_NAME),
        "message": clip(violation.message, _LONGEST_TEXT),
    } | _filled({"object": _reference(violation.subject)})


def _reference(key: Key | None) -> Json:
    """A manifest that the server refuses may have a name of any length."""
    parts = key._asdict() if key else {}
    return {name: clip(part, _LONGEST_NAME) for name, part in parts.items() if part}


def _filled(record: Json) -> Json:
    return {name: value for name, value in record.items() if value}


def _fitting(records: Sequence[Json], most: int, urgent: Container[int] = ()) -> list[int]:
    """The positions of the records that are kept."""
    seen: set[object] = set()
    ranks = []
    for position, record in enumerate(records):
        sort = record.get("reason"), record.get("operation"), record.get("policy")
        group = sort, *(dig(record, "related", part) for part in Key._fields)
        ranks.append((sort in seen, group in seen, position not in urgent, position))
        seen |= {sort, group}
    kept, room = [], _MOST_BYTES
    for *_, position in sorted(ranks)[:most]:
        room -= _stored_size(records[position])
        if room < 0:
            break
        kept.append(position)
    return sorted(kept)


def _stored_size(record: Json) -> int:
    """The API server spends six bytes on each of these signs."""
    text = json.dumps(record)
    return len(text) + 5 * sum(map(text.count, "<>&"))
