"""The read model as JSON. Only what is named here leaves the process, and no manifest is."""

from collections.abc import Sequence
from dataclasses import asdict

from pydantic.alias_generators import to_camel

from driftmend.core.objects.identity import Json
from driftmend.core.status.stored import StoredProblem
from driftmend.view.events import Event
from driftmend.view.holds import Hold
from driftmend.view.owner_index import OwnerIndex
from driftmend.view.report import Report
from driftmend.view.rows import Row
from driftmend.view.source import Source
from driftmend.view.tree import Node
from driftmend.view.why import Why


def overview_document(index: OwnerIndex, rows: Sequence[Row]) -> Json:
    owners = [_row(index.with_revision(row)) for row in rows]
    return {"daemon": index.has_daemon, "owners": owners, "notes": index.notes}


def report_document(report: Report) -> Json:
    origin = report.origin
    return report.key._asdict() | {
        "why": _why(report.why),
        "tree": _node(report.tree),
        "conditions": list(report.conditions),
        "problems": [_problem(problem) for problem in report.problems],
        "outputs": report.outputs,
        "origin": origin and asdict(origin) | {"sync": origin.sync._asdict()},
        "source": report.source and _source(report.source),
        "held": [asdict(change) for hold in report.holds for change in hold.changes],
        "pending": [_hold(hold) for hold in report.holds],
        "verdicts": [_policy_result(result) for result in report.policy_results],
        "drift": [each for event in report.corrections for each in _drift(event)],
        "omitted": asdict(report.omitted),
        "events": [_event(event) for event in report.events],
        "notes": list(report.notes),
    }


def _why(why: Why) -> Json:
    fields = asdict(why) | {"trail": [key.ref for key in why.trail]}
    return {"verdict": fields.pop("headline"), **fields}


def _hold(hold: Hold) -> Json:
    return {
        "owner": hold.owner._asdict(),
        "reason": hold.reason,
        "revision": hold.revision,
        "sentence": hold.cause.sentence,
        "next": hold.cause.next,
        "changes": [asdict(change) for change in hold.changes],
    }


def _problem(problem: StoredProblem) -> Json:
    return {
        "reason": problem.reason,
        "subject": str(problem.subject or ""),
        "message": str(problem),
    }


def _policy_result(result: StoredProblem) -> Json:
    about = {"subject": str(result.subject or ""), "message": result.message}
    return {"policy": result.policy, "level": result.level, **about}


def _drift(event: Event) -> list[Json]:
    return [asdict(d) | {"mended": event.time} for step in event.steps for d in step.differences]


def _event(event: Event) -> Json:
    shown = ("time", "warning", "reason", "message")
    return {name: getattr(event, name) for name in shown} | {"subject": event.subject.ref}


def _state(subject: Row | Node) -> Json:
    return subject.key._asdict() | {
        "state": subject.state.value,
        "reason": subject.reason,
        "message": subject.message,
        "readyCount": subject.count,
        "desiredCount": subject.desired,
        "toBePruned": subject.to_be_pruned,
    }


def _row(row: Row) -> Json:
    return _state(row) | {"ready": row.ready, "synced": row.synced, "revision": row.revision}


def _node(node: Node) -> Json:
    children = [_node(child) for child in node.children]
    place = {"owner": node.is_owner, "outside": node.is_outside}
    return _state(node) | place | {"children": children, "omitted": node.omitted}


def _source(source: Source) -> Json:
    """Its fields, with `is_open` as `open`."""
    return {to_camel(name.removeprefix("is_")): value for name, value in asdict(source).items()}
