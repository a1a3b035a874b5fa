"""Compares one desired object with its live object, as far as possible without the server."""

from dataclasses import dataclass, replace

from driftmend.core.diff import takeover
from driftmend.core.diff.controllers import left_to_controllers
from driftmend.core.diff.estimate import estimate
from driftmend.core.diff.frozen import as_it_is, is_frozen, without_last_apply
from driftmend.core.diff.ignore import carry, left_alone
from driftmend.core.diff.pull_secrets import keep_pull_secrets
from driftmend.core.diff.takeover import Takeover
from driftmend.core.objects.identity import Json
from driftmend.core.objects.managed import (
    ABSENT,
    Field,
    entries,
    field_of,
    fields_in,
    fields_of,
    is_ours,
    is_within,
    our_tree,
    remove,
    value_at,
    view,
)
from driftmend.core.objects.paths import dig
from driftmend.core.render.intent import canonical

_IDENTITY = ("name", "namespace")


@dataclass(frozen=True, slots=True)
class Comparison:
    live: Json
    sent: Json
    """The desired state, with the live values of what is left alone."""
    takeover: Takeover
    carries: bool
    """`sent` holds live values, so it may be applied only to this very version."""
    matches: bool
    """The fields that we hold are exactly `sent`."""
    replicas: Field

    @property
    def staying(self) -> list[Field]:
        return takeover.never_taken(self.live, self.replicas)

    def taking(self, clashes: frozenset[Field]) -> "Comparison":
        """With all that others hold in these fields among what the update removes."""
        held = (field for entry in entries(self.live) for field in fields_of(entry))
        inside = {f for f in held if any(is_within(f, clash) for clash in clashes)}
        removes = self.takeover.removes | inside
        return replace(self, takeover=replace(self.takeover, removes=removes))

    def is_held_at_another_version(self) -> bool:
        """The server can apply only while it still knows the version of each manager's entry."""
        ours = filter(is_ours, entries(self.live))
        return any(entry.get("apiVersion") != self.sent["apiVersion"] for entry in ours)

    def after(self, dry_run: Json) -> Json:
        """The object after the apply, given the server's answer to a dry run."""
        for field in sorted(self.takeover.removes):
            remove(dry_run, field)
        return dry_run

    def estimate(self) -> Json:
        """The object after the apply, without the server's defaults and webhooks."""
        return estimate(self.live, self.sent, self.takeover.removes)

    def has_borrowed_fields(self) -> bool:
        """Git has caught up with a hand edit. We can drop those fields only if we hold them."""
        ours = set(fields_in(our_tree(self.live)))
        by_hand = (e for e in entries(self.live) if takeover.is_by_hand(e))
        theirs = {field for entry in by_hand for field in fields_of(entry)} - ours
        values = (value_at(self.sent, field) for field in theirs)
        return not self.carries and any(
            v is not ABSENT and not isinstance(v, dict | list) for v in values
        )

    def editors(self) -> tuple[str, ...]:
        """The other managers of fields that the apply would change."""

        def differs(field: Field) -> bool:
            wanted, found = value_at(self.sent, field), value_at(self.live, field)
            if field in self.takeover.removes:
                return True
            is_whole = not isinstance(wanted, dict) or field not in holders
            return wanted is not ABSENT and is_whole and wanted != found

        # A map of which nobody holds any part is atomic: its holder has written all of it.
        held = {field for entry in entries(self.live) for field in fields_of(entry)}
        holders = {field[:length] for field in held for length in range(len(field))}
        others = (entry for entry in entries(self.live) if not is_ours(entry))
        return tuple(sorted({e["manager"] for e in others if any(map(differs, fields_of(e)))}))


def compare(
    intent: Json, live: Json, *, replicas: tuple[str, ...], autoscaled: bool, adopting: bool
) -> Comparison:
    held = our_tree(live)
    ours = view(live, held) if held else {}
    if is_frozen(intent):
        return _frozen(as_it_is(intent, ours), live, ours, field_of(*replicas), adopting)
    has_additions = keep_pull_secrets(intent, live)
    kept = left_alone(intent, live) + left_to_controllers(intent, live)
    named, ours_now = dig(intent, *replicas) is not None, dig(ours, *replicas) is not None
    if autoscaled if named else ours_now:
        kept.append(replicas)
    for selector in kept:
        carry(intent, live, selector)
        carry(ours, live, selector)
    take_over = takeover.for_adoption if adopting else takeover.for_drift
    taken = take_over(live, intent, field_of(*replicas))
    matches = canonical(ours) == canonical(_without_identity(intent))
    return Comparison(
        live, intent, taken, bool(kept) or has_additions, matches, field_of(*replicas)
    )


def _frozen(sent: Json, live: Json, ours: Json, replicas: Field, adopting: bool) -> Comparison:
    taken = Takeover()
    if adopting:
        taken = takeover.for_adoption(without_last_apply(live), sent, replicas)
    matches = canonical(ours) == canonical(_without_identity(sent))
    return Comparison(live, sent, taken, carries=True, matches=matches, replicas=replicas)


def _without_identity(manifest: Json) -> Json:
    """managedFields lists neither an object's type nor its name."""
    rest = {k: v for k, v in manifest.items() if k not in ("apiVersion", "kind")}
    return rest | {"metadata": {k: v for k, v in rest["metadata"].items() if k not in _IDENTITY}}
