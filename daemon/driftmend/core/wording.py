"""Small pieces of sentences."""

import json
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from driftmend.core.objects.identity import Key


def plural(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def listing(names: Sequence[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and others`: no count, which would change with every child."""
    shown = [*names[:most], "others"] if len(names) > most else list(names)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def closest(word: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that a misspelt word most likely means, in any case."""
    by_letters = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower(), by_letters, 1, likeness)
    return by_letters[matches[0]] if matches else None


def clip(text: str, most: int) -> str:
    """At most `most` bytes of UTF-8."""
    encoded = text.encode(errors="replace")
    return text if len(encoded) <= most else encoded[: most - 3].decode(errors="ignore") + "..."


def printable(text: str) -> str:
    """The text with control codes spelt out, so it cannot control a terminal or fake a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def brief(value: object) -> str:
    """A value of a manifest, on one short line."""
    return "unset" if value is None else clip(json.dumps(value, ensure_ascii=False), 120)


def kubectl_name(key: Key) -> str:
    """The arguments by which kubectl finds the object. Two groups may have a kind of one name."""
    kind = f"{key.kind.lower()}.{key.group}" if "." in key.group else key.kind.lower()
    return f"{kind}/{key.name}" + (f" -n {key.namespace}" if key.namespace else "")


def short(revision: str) -> str:
    return revision[:12]
