"""The read model as JSON. Only what is named here leaves the process, and no manifest is."""

from collections.abc import Sequence
from dataclasses import asdict

from driftmend.core.objects.identity import Json, Key
from driftmend.core.status.stored import StoredProblem
from driftmend.view.events import Event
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
    return _key(report.key) | {
        "why": _why(report.why),
        "tree": _node(report.tree),
        "conditions": list(report.conditions),
        "problems": [_problem(problem) for problem in report.problems],
        "outputs": report.outputs,
        "origin": origin and asdict(origin) | {"sync": _key(origin.sync)},
        "source": report.source and _source(report.source),
        "held": [asdict(difference) for difference in report.held],
        "verdicts": [asdict(result) for result in report.policy_results],
        "drift": [asdict(each.difference) | {"mended": each.mended} for each in report.drift],
        "omitted": asdict(report.omitted),
        "events": [_event(event) for event in report.events],
        "notes": list(report.notes),
    }


def _key(key: Key) -> Json:
    return dict(key._asdict())


def _why(why: Why) -> Json:
    fields = asdict(why) | {"trail": [key.ref for key in why.trail]}
    return {"verdict": fields.pop("headline"), **fields}


def _problem(problem: StoredProblem) -> Json:
    return {
        "reason": problem.reason,
        "subject": str(problem.subject or ""),
        "message": str(problem),
    }


def _event(event: Event) -> Json:
    shown = ("time", "warning", "reason", "message")
    return {name: getattr(event, name) for name in shown} | {"subject": event.subject.ref}


def _state(subject: Row | Node) -> Json:
    return _key(subject.key) | {
        "state": subject.state.value,
        "reason": subject.reason,
        "message": subject.message,
        "readyCount": subject.count,
        "desiredCount": subject.desired,
    }


def _row(row: Row) -> Json:
    return _state(row) | {"ready": row.ready, "synced": row.synced, "revision": row.revision}


def _node(node: Node) -> Json:
    children = [_node(child) for child in node.children]
    return _state(node) | {"owner": node.is_owner, "children": children, "omitted": node.omitted}


def _source(source: Source) -> Json:
    return {
        "repo": source.repo,
        "ref": source.ref,
        "path": source.path,
        "fetchedRevision": source.fetched_revision,
        "enforcedRevision": source.enforced_revision,
        "revision": source.revision,
        "history": list(source.history),
        "schedule": source.schedule,
        "timezone": source.timezone,
        "nextTick": source.next_tick,
        "windows": list(source.windows),
        "open": source.is_open,
        "opensAt": source.opens_at,
    }
