"""A preview for scripts."""

import json

from driftmend.cli.output.preview.values import changes_of
from driftmend.core.objects.identity import Json
from driftmend.core.plan.cascade import restarts_pods
from driftmend.core.plan.plan import Op
from driftmend.core.plan.preview import Comparison, Preview, Row


def as_json(preview: Preview) -> str:
    """Pure ASCII, so that no control code of any kind reaches a terminal."""
    violations = [
        {
            "policy": violation.policy,
            "level": violation.level,
            "object": (violation.subject or branch.plan.owner.key).ref,
            "message": violation.message,
        }
        for branch in preview.branches()
        for violation in branch.plan.violations
    ]
    report: Json = {
        "comparison": preview.comparison.value,
        "summary": {op.value: count for op, count in preview.summary.items()},
        "steps": [_step(row) for row in preview.rows() if row.step.op is not Op.SAME],
        "violations": violations,
        "errors": [str(problem) for problem in preview.errors],
        "warnings": preview.warnings,
    }
    if preview.comparison is Comparison.OFFLINE:
        rows = (row for row in preview.rows() if row.generated)
        report["generated"] = [{"object": r.step.key.ref, "paths": r.generated} for r in rows]
        report["unknown"] = [
            {"object": subject and subject.ref, "message": message}
            for subject, message in preview.unknown
        ]
    return json.dumps(report, indent=2) + "\n"


def _step(row: Row) -> Json:
    step = row.step
    taken = [each.key.ref for each in step.reach.takes]
    return {
        "op": step.op.value,
        "apiVersion": step.type.api_version,
        "kind": step.key.kind,
        "namespace": step.key.namespace or None,
        "name": step.key.name,
        "owner": row.owner.ref,
        "held": row.held.reason.value if row.held else None,
        "heldMessage": str(row.held) if row.held else None,
        "restartsPods": restarts_pods(step),
        **({"hook": ",".join(step.phases)} if step.phases else {}),
        **({"movesFrom": former.ref} if (former := row.moves_from) else {}),
        **({"takesAlong": taken} if taken else {}),
        "changes": [{"path": c.path, "old": c.old, "new": c.new} for c in changes_of(step)],
    }
