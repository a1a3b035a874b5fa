"""Refuses CRDs that would drop or invalidate what the cluster has stored."""

import json
from collections.abc import Iterator, Sequence

from driftmend.core.objects.identity import CRD, Json, Key
from driftmend.core.objects.paths import dig
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import listing, plural
from driftmend.install.definitions import stored_type, stored_version, version_names
from driftmend.install.schema_change import conflicts, rules_in
from driftmend.kube.cluster import Cluster

_MOST_LISTED = 50


async def check_changes(cluster: Cluster, crds: Sequence[Json]) -> list[str]:
    """Raises with all that stands in the way. Returns warnings about what it cannot judge."""
    refusals: list[str] = []
    warnings: list[str] = []
    for new in crds:
        old = await _predecessor(cluster, new)
        if old is None:
            continue
        kind, name = new["spec"]["names"]["kind"], Key.of(old).name
        if dropped := [each for each in version_names(old) if each not in version_names(new)]:
            warnings.append(
                f"{kind}: {listing(dropped)} is no longer served, so a manifest that names it fails"
            )
        before, after = _spec_schema(old), _spec_schema(new)
        if changes := list(_identity_changes(old, new)):
            stored = [str(Key.of(each)) for each in await _resources(cluster, old)]
            refusals += [f"{kind}: {' and '.join(changes)}, which cannot be done in place"]
            if len(changes) == 1 and (versions := _left_behind(old, new)):
                refusals[-1] += f"; to move to it, add also_served={json.dumps(versions)} to @stack"
            refusals += _listed(stored)
            refusals += [_recreate_advice(name, in_use=bool(stored))]
        elif before != after:
            resources = await _resources(cluster, old)
            harmed = [
                f"{Key.of(each)}: {'; '.join(found)}"
                for each in resources
                if (found := conflicts(each, before, after))
            ]
            if harmed:
                count = plural(len(harmed), "stored resource")
                refusals += [f"{kind}: the new schema does not fit {count}", *_listed(harmed)]
                refusals += [
                    "  Change these resources first, in Git if they come from there. To rename or "
                    "require a field, add it as optional, install, fill it in, then do the rest."
                ]
            if resources and (added := rules_in(after) - rules_in(before)):
                places = listing(sorted({place for place, _ in added}))
                warnings.append(
                    f"{kind}: stored resources were not checked against the new CEL rules on "
                    f"{places}; the server will refuse an edit that leaves one broken"
                )
    if refusals:
        headline = "nothing was installed, since a CRD cannot be changed safely"
        raise DriftmendError("\n".join([headline, *refusals]))
    return warnings


async def _predecessor(cluster: Cluster, new: Json) -> Json | None:
    """The stored CRD of the same name, or else the one that has the kind under another plural."""
    endpoint, key = await cluster.discovery.endpoint(CRD), Key.of(new)
    if same_name := await cluster.client.get(endpoint, key):
        return same_name
    if served := await cluster.discovery.any_version(stored_type(new)):
        name = f"{served.plural}.{new['spec']['group']}"
        return await cluster.client.get(endpoint, key._replace(name=name))
    return None


def _identity_changes(old: Json, new: Json) -> Iterator[str]:
    for path in (("names", "kind"), ("names", "plural"), ("scope",)):
        before, after = dig(old["spec"], *path), dig(new["spec"], *path)
        if before != after:
            yield f"its {path[-1]} would change from {before} to {after}"
    if others := _left_behind(old, new):
        yield f"its version would change from {', '.join(others)} to {stored_version(new)['name']}"


def _left_behind(old: Json, new: Json) -> list[str]:
    """The versions in which objects may be stored, and which the new CRD lacks."""
    in_use = {stored_version(old)["name"], *(dig(old, "status", "storedVersions") or ())}
    return sorted(in_use - set(version_names(new)))


def _recreate_advice(name: str, *, in_use: bool) -> str:
    if not in_use:
        return f"  No resource is stored, so run `kubectl delete crd {name}` and install again."
    return (
        "  Undo the change, or define the new kind in another group and move these resources to "
        f"it. Deleting the CRD {name} would delete them and their children."
    )


async def _resources(cluster: Cluster, crd: Json) -> list[Json]:
    endpoint = await cluster.discovery.any_version(stored_type(crd))
    # Without an endpoint the CRD never was established, or serves no version to read through.
    return sorted(await cluster.client.items(endpoint), key=Key.of) if endpoint else []


def _listed(lines: list[str]) -> list[str]:
    rest = [f"and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return [f"  {line}" for line in (*lines[:_MOST_LISTED], *rest)]


def _spec_schema(crd: Json) -> Json:
    return dig(stored_version(crd), "schema", "openAPIV3Schema", "properties", "spec") or {}
