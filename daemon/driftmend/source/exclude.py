"""The patterns of `spec.exclude`."""

import re
from collections.abc import Callable, Sequence

from pathspec import GitIgnoreSpec

from driftmend.source.errors import Refusal


def exclusion(patterns: Sequence[str], top: str) -> Callable[[str], bool]:
    """Tells whether to skip a path below `top`. A directory's path ends in a slash.

    A pattern may be written from `top` or from the top of the repository. It never drops `top`
    itself: with the path `docs/k8s`, `docs/**` does not mean that everything is to be pruned.
    """
    specs = [_compile(pattern) for pattern in patterns]
    rooted = [spec for spec in specs if top and not spec.match_file(f"{top}/")]
    return lambda way: (
        any(spec.match_file(way) for spec in specs)
        or any(spec.match_file(f"{top}/{way}") for spec in rooted)
    )


def _compile(pattern: str) -> GitIgnoreSpec:
    if pattern.startswith("!"):
        raise Refusal(f"exclude {pattern!r}: patterns cannot be negated")
    if ".." in pattern.split("/"):
        raise Refusal(f"exclude {pattern!r}: write it from the top of the repository, without '..'")
    try:
        return GitIgnoreSpec.from_lines([re.sub(r"^\./", "/", pattern)])
    except (ValueError, re.error):
        raise Refusal(f"exclude {pattern!r}: this is not a valid pattern") from None
