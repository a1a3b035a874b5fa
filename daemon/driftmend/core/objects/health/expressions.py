"""An owner's own rule for a kind, in CEL."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from driftmend.core.objects.health.general import told_by_phase
from driftmend.core.objects.health.verdict import HEALTHY, UNSEEN, Failure, Health, is_unseen
from driftmend.core.objects.health.wait_for import still_waiting
from driftmend.core.objects.identity import SECRET, Json, Key
from driftmend.core.objects.paths import dig_as
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import clip

if TYPE_CHECKING:
    from cel_expr_python import cel

_FIELDS = ("apiVersion", "kind", "metadata", "spec", "status", "data")
_PLACE = re.compile(r"<input>:(\d+):(\d+): (.*)")
_CODES = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$| \(in container ''\)")
_LITERAL = re.compile(
    r"""(?i:rb?)("{3}|'{3}|"|').*?\1|("{3}|'{3}|"|')(?:\\.|.)*?\2|//[^\n]*""", re.DOTALL
)
_TOKEN = re.compile(r"\b(?:all|exists|exists_one|filter|map|optMap|optFlatMap)\s*\(|[()+]")
_MOST_SUMS = 8
_ABSENT = re.compile(r'NOT_FOUND: Key not found in map : "(.*)"')


class ExpressionError(DriftmendError):
    """An expression that cannot be compiled, or that gives neither true nor false."""


@dataclass(frozen=True, slots=True)
class KindRule:
    place: str
    """Such as `spec.health[0]`."""
    ready: str
    failed: str | None = None

    def health_of(self, manifest: Json, usual: Health) -> Health:
        """`usual` is its health by the general rule, which supplies the child's own words."""
        if is_unseen(manifest):
            return Health(usual.available, UNSEEN, has_pods=usual.has_pods)
        try:
            if self.failed and self._outcome("failed", self.failed, manifest) is True:
                return Health(usual.available, failure=self._failure(manifest, usual))
            outcome = self._outcome("ready", self.ready, manifest)
        except ExpressionError as error:
            return Health(None, failure=Failure("InvalidHealthRule", str(error)))
        if outcome is True:
            return HEALTHY
        if self.failed:  # it alone says what a failure is
            said = str(usual.failure) if usual.failure else usual.waiting
            usual = replace(usual, waiting=said, failure=None, trouble=None)
        lack = f", as there is no field {outcome}" if outcome else ""
        return still_waiting(usual, f"{self.place}.ready is not true yet{lack}")

    def _failure(self, manifest: Json, usual: Health) -> Failure:
        said = usual.failure or usual.trouble
        said = said or told_by_phase(manifest, dig_as(str, manifest, "status", "phase"), "Failed")
        return replace(said, message=said.message or f"{self.place}.failed is true")

    def _outcome(self, name: str, text: str, manifest: Json) -> bool | str:
        """True, False, or the name of a field that is not there yet."""
        variables = {field: manifest.get(field) or {} for field in _FIELDS} | {"self": manifest}
        try:
            result = compiled(text).eval(data=variables)
            sort = result.type().name()
            value, is_error = result.value() if sort in ("BOOL", "ERROR") else None, sort == "ERROR"
        except (RuntimeError, UnicodeError, ExpressionError) as error:
            value, is_error = str(error), True
        if isinstance(value, bool):
            return value
        # The library's words may quote the object's values.
        if is_error and (absent := _ABSENT.fullmatch(str(value))):
            return absent[1] if absent[1] in text else False
        cause = _plain(str(value)) if is_error else "it gives neither true nor false"
        if is_error and Key.of(manifest).group_kind == SECRET.group_kind:
            cause = "it cannot be evaluated"
        raise ExpressionError(f"{self.place}.{name}: {cause}")


@lru_cache(256)
def compiled(text: str) -> "cel.Expression":
    try:
        program = _environment().compile(text)
    except (RuntimeError, UnicodeError) as error:
        if place := _PLACE.search(str(error)):
            cause = f"line {place[1]}, column {place[2]}: {_plain(place[3])}"
            raise ExpressionError(cause) from None
        raise ExpressionError(_plain(str(error))) from None
    if program.return_type().name() not in ("BOOL", "DYN"):
        raise ExpressionError("it must give true or false")
    _check_growth(text)
    return program


def _check_growth(text: str) -> None:
    """The library bounds loops but not memory, and `+` can double a string each time round."""
    code, in_macro = _LITERAL.sub("", text), [False]
    if code.count("+") > _MOST_SUMS:
        raise ExpressionError(f"it may have {_MOST_SUMS} `+` at most")
    for token in _TOKEN.findall(code):
        if token == "+" and in_macro[-1]:
            raise ExpressionError("`+` is not allowed inside all, exists, filter or map")
        if token == ")":
            in_macro = in_macro[:-1] or [False]
        elif token != "+":
            in_macro.append(in_macro[-1] or token != "(")


@cache
def _environment() -> "cel.Env":
    from cel_expr_python import cel  # large, and only owners with such rules need it
    from cel_expr_python.ext import ext_optional

    return cel.NewEnv(
        variables=dict.fromkeys((*_FIELDS, "self"), cel.Type.DYN),
        extensions=[ext_optional.ExtOptional()],
    )


def _plain(message: str) -> str:
    return clip(_CODES.sub("", message.partition("\n")[0]), 300)
