"""What an unquoted YAML word means to kubectl, whose rules are neither YAML 1.1 nor 1.2."""

import base64
import math
import re
from decimal import Decimal

from driftmend.source.errors import Refusal

Scalar = str | int | float | bool | None

TAG = "tag:yaml.org,2002:"

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in (
        (True, ("y", "yes", "true", "on")),
        (False, ("n", "no", "false", "off")),
        (None, ("", "~", "null")),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]{0,19})")
_OCTAL = re.compile(r"[-+]?0[0-7]*")
_SIGNED_BINARY = re.compile(r"0b[-+][01]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")
_TYPES = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}
_INT64 = range(-(2**63), 2**63)


def plain(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise Refusal("infinity and not-a-number cannot be sent to Kubernetes; quote the value")
    if text[0] == "." and _STRAY_UNDERSCORE.search(text):
        return text
    digits = text.replace("_", "")
    whole = _integer(digits)
    if whole is not None and (whole in _INT64 or (digits[0] != "+" and 0 < whole < 2**64)):
        return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(fraction := float(digits)):
        return fraction
    return text


def _integer(digits: str) -> int | None:
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _SIGNED_BINARY.fullmatch(digits) and (whole := int(digits[2:], 2)) in _INT64:
        return whole
    return None


def tagged(tag: str, text: str) -> Scalar:
    name = tag.removeprefix(TAG) if tag.startswith(TAG) else ""
    if name == "str":
        return text
    if name == "binary":
        try:
            return base64.b64decode(text.replace("\n", ""), validate=True).decode()
        except ValueError:
            raise Refusal("a !!binary value must be UTF-8 text in base64") from None
    if name not in _TYPES:
        raise Refusal("this YAML tag is not supported; quote a value that starts with '!'")
    value = plain(text)
    if type(value) not in _TYPES[name] or (type(value) is int and value not in _INT64):
        raise Refusal(f"the value does not fit its tag !!{name}")
    return float(value) if name == "float" and isinstance(value, int) else value


def number(value: int | float) -> int | float:
    """A number after its trip through Go's JSON, where `1e3` and `1.0` become integers."""
    if isinstance(value, float) and not value.is_integer():
        return value
    whole = int(Decimal(repr(value)))
    return whole if whole in _INT64 else float(value)


def key(value: object) -> str:
    """JSON has only strings for keys."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int) and value in _INT64:
        return str(value)
    # kubectl rounds such a key to 32 bits, which six digits always survive.
    if isinstance(value, float) and 1e-4 <= abs(value) < 1e5 and float(f"{value:g}") == value:
        return f"{value:g}"
    raise Refusal("a key must be a string; quote it (templates such as {{ x }} are not rendered)")
