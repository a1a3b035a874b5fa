"""Chart versions and ranges, as Helm reads them. A test compares this with the real helm."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from semver import Version

from driftmend.core.wording import brief
from driftmend.source.errors import Refusal

_NAMES = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_PART = r"[0-9]{1,18}|[xX*]"
_VERSION = rf"v?({_PART})(?:\.({_PART}))?(?:\.({_PART}))?(?:-({_NAMES}))?(?:\+{_NAMES})?"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=<>~^]|)\s*{_VERSION}(?:\s*,\s*|\s+|$)")
_SPAN = re.compile(r"([^\s,]+)\s+-\s+([^\s,]+)")
_SYNONYMS = {"": "=", "=>": ">=", "=<": "<=", "~>": "~"}


def version_of(text: str) -> Version | None:
    try:
        return Version.parse(text.removeprefix("v"), optional_minor_and_patch=True)
    except ValueError:
        return None


def is_exact(text: str) -> bool:
    return Version.is_valid(text.removeprefix("v"))


@dataclass(frozen=True, slots=True)
class _Term:
    sign: str
    given: tuple[int, ...]
    """The numbers before the first wildcard."""
    prerelease: str | None

    def allows(self, version: Version) -> bool:
        given, sign = self.given, self.sign
        major, minor, patch = (*given, 0, 0, 0)[:3]
        floor, numbers = Version(major, minor, patch, self.prerelease), version.to_tuple()[:3]
        is_whole, head = len(given) == 3, numbers[: len(given)]
        if sign in ("~", "^"):
            fixed = self._fixed()
            return version >= floor and numbers[:fixed] == given[:fixed]
        matches = version == floor if is_whole else head == given and version >= floor
        is_above = version > floor if is_whole else head > given
        is_other = head != given or (len(given) > 1 and version.prerelease != self.prerelease)
        return {
            "=": matches,
            "!=": is_other,
            ">": is_above,
            ">=": version >= floor,
            "<": version < floor,
            "<=": not is_above,
        }[sign]

    def _fixed(self) -> int:
        """How many numbers a tilde or a caret leaves as they are."""
        if self.sign == "~":
            return min(len(self.given), 2) if any(self.given) or len(self.given) < 3 else 0
        return next((at + 1 for at, number in enumerate(self.given) if number), len(self.given))


class Range:
    """Such as `4.x` or `>=1.2 <2 || ^3`. It holds a prerelease only if it names one."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._choices = [self._terms(choice) for choice in (text or "*").split("||")]

    def allows(self, version: Version) -> bool:
        return any(
            all(term.allows(version) for term in terms)
            for terms in self._choices
            if not version.prerelease or any(term.prerelease for term in terms)
        )

    def best(self, versions: Iterable[str]) -> str | None:
        """The one that is written just so, or else the highest."""
        listed = list(versions)
        if is_exact(self._text) and self._text in listed:
            return self._text
        known = ((version_of(text), text) for text in listed)
        return max(((v, text) for v, text in known if v and self.allows(v)), default=(0, None))[1]

    def _terms(self, choice: str) -> list[_Term]:
        text, terms, at = _SPAN.sub(r">=\1 <=\2", choice.strip()), list[_Term](), 0
        while at < len(text) or not terms:
            if not (found := _TERM.match(text, at)):
                raise Refusal(f"{brief(self._text)} is neither a version nor a range such as 4.x")
            sign, *parts, prerelease = found.groups()
            given = next((n for n, part in enumerate(parts) if not (part or "").isdigit()), 3)
            terms.append(
                _Term(_SYNONYMS.get(sign, sign), tuple(map(int, parts[:given])), prerelease)
            )
            at = found.end()
        return terms
