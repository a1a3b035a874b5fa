"""A digest of all that an owner's stored status rests on, so that it need not be worked out again.

It is written along with the status. Whatever differs from what it covers only costs a render.
"""

from collections.abc import Container, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

from driftmend.core.diff.changes import essence
from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.managed import entries
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.record import record
from driftmend.core.render.intent import canonical
from driftmend.core.status.remembered import REMEMBERED

MOST_READS = 50
_VERDICT = "verdict"
_SCALE = ("replicas", "readyReplicas", "selector")

Reads = Mapping[Key, Live | None]
"""Objects of which all counts, their status too. They may be children, or absent."""


class CodeDigests(NamedTuple):
    """Digests of what renders and checks an owner's children."""

    release: str
    """Of the installed packages, the stacks and the policies."""
    surroundings: str
    """Of the files and variables that they read on loading."""


@record
class Basis:
    """What a verdict rests on."""

    code: CodeDigests
    owner: Owner
    inherited: InheritedControls
    children: Mapping[Key, Live]
    autoscaled: Container[Key]
    reads: Reads

    def digest(self, status: Json) -> str:
        """The uids in it keep whoever cannot read a Secret from guessing what it holds."""
        owner, inherited = self.owner, self.inherited
        parts = [
            tuple(self.code),
            [owner.uid, owner.generation, essence(owner.manifest), _without_verdict(status)],
            repr(inherited),
            [_of_child(self.children[k], k in self.autoscaled) for k in sorted(self.children)],
            [(tuple(k), _of_read(self.reads[k])) for k in sorted(self.reads)],
        ]
        return blake2b(canonical(parts), digest_size=16).hexdigest()


def stored_reads(status: Json) -> Sequence[Key] | None:
    """None if the status has no verdict."""
    if not (found := dig_as(dict, status, REMEMBERED, _VERDICT)):
        return None
    parts = (str(text).split("/") for text in dig_as(list, found, "reads")[:MOST_READS])
    return [Key(*each) for each in parts if len(each) == len(Key._fields)]


def is_upheld(basis: Basis) -> bool:
    status = basis.owner.status
    return bool(dig(status, REMEMBERED, _VERDICT, "digest") == basis.digest(status))


def with_verdict(stored: Json, desired: Json, basis: Basis | None, *, renews: bool) -> Json:
    """By itself it is worth a write only the first time, or if it `renews` one of other code."""
    desired, last = _without_verdict(desired), dig_as(dict, stored, REMEMBERED, _VERDICT)
    is_due = basis is not None and (
        not last or (renews and last.get("release") != basis.code.release)
    )
    if desired == _without_verdict(stored) and not is_due:
        verdict = last
    elif basis is None:
        verdict = {}
    else:
        verdict = {"release": basis.code.release, "digest": basis.digest(desired)}
        verdict |= {"reads": sorted(map("/".join, basis.reads))} if basis.reads else {}
    if not verdict:
        return desired
    return desired | {REMEMBERED: dig_as(dict, desired, REMEMBERED) | {_VERDICT: verdict}}


def _without_verdict(status: Json) -> Json:
    if _VERDICT not in (notes := dig_as(dict, status, REMEMBERED)):
        return status
    rest = {name: value for name, value in status.items() if name != REMEMBERED}
    notes = {name: value for name, value in notes.items() if name != _VERDICT}
    return rest | {REMEMBERED: notes} if notes else rest


def _of_child(live: Live, autoscaled: bool) -> object:
    """All of it but its status, of which only the health and the pod counts matter."""
    manifest, health = live.opened()
    managers = [entry | {"time": None} for entry in entries(manifest)]
    counts = list(map(dig_as(dict, manifest, "status").get, _SCALE))
    return [live.uid, essence(manifest), managers, health, counts, autoscaled]


def _of_read(live: Live | None) -> object:
    """In a preview, an object that would be updated still has its version."""
    return live and [live.uid, live.resource_version, essence(live.manifest)]
