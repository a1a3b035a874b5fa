"""A null in a field that may not be null means that the field is not set.

The server reads it so in every request but an apply, where it names the nulls that it refuses.
"""

import re
from collections.abc import Sequence
from typing import Any

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig_as

_INDEX = re.compile(r"\[\d+\]")


def without_refused_nulls(manifest: Json, causes: Sequence[Json]) -> Json:
    # In the merged object, the items of others may have moved ours.
    refused = {_INDEX.sub("", dig_as(str, cause, "field")) for cause in causes}
    cleaned: Json = _without(manifest, "", refused)
    return cleaned


def _without(value: Any, place: str, refused: set[str]) -> Any:
    if isinstance(value, list):
        return [_without(item, place, refused) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _without(inner, f"{place}{name}.", refused)
        for name, inner in value.items()
        if inner is not None or _INDEX.sub("", f"{place}{name}") not in refused
    }
