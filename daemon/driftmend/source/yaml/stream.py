"""A file's bytes as a series of documents, cut where kubectl cuts them."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from driftmend.source import limits
from driftmend.source.errors import Refusal
from driftmend.source.yaml import scalars, values
from driftmend.source.yaml.lines import Locator, as_yaml

_SEPARATOR = re.compile(r"^---(.*)\n", re.MULTILINE)
_COMMENT = re.compile(r"[ \t]*|[ \t]+#[^\r\x85\u2028\u2029]*")
_STRAY_BOM = re.compile(r"(?:^|[\n\r\x85\u2028\u2029])\ufeff")
_BLANK = re.compile(r"[ \t\r\n]*")
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n")


class Parsed(NamedTuple):
    value: Any
    line: int
    locate: Locator


def refuse_filtered(data: bytes) -> None:
    if _LFS_POINTER.match(data):
        raise Refusal("Git LFS is not supported, and this is only a pointer; commit the file", 1)
    if data.startswith(b"\0GITCRYPT\0"):
        raise Refusal("git-crypt is not supported, and this is encrypted; supply it another way")


def as_json_in_yaml(value: Any) -> bytes:
    """JSON, escaped where YAML would refuse a character or take it for a line break."""
    text = json.dumps(value, ensure_ascii=False)
    return _NOT_YAML.sub(lambda char: f"\\u{ord(char[0]):04x}", text).encode(errors="replace")


def parse(data: bytes, strict: bool = False, *, as_helm: bool = False) -> Iterator[Parsed]:
    """Leaves out empty documents. Raises a Refusal at the first one that does not parse.

    `as_helm` lets a key stand twice, as it does in many charts.
    """
    refuse_filtered(data)
    text = _decode(data)
    if not text.lstrip().startswith("{"):
        yield from _yaml(text, strict, as_helm)
        return
    try:
        yield from list(_json(text))
    except json.JSONDecodeError as error:
        try:
            yield from list(_yaml(text, strict, as_helm))
        except Refusal:
            if not re.match(r'\s*\{\s*"', text) or _SEPARATOR.search(text):
                raise
            raise Refusal(f"not valid JSON: {error.msg.lower()}", error.lineno) from None


def _decode(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if wide else "utf-8"
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise Refusal(f"not valid {encoding.upper()}; save the file as UTF-8", line) from None


def _yaml(text: str, strict: bool, as_helm: bool) -> Iterator[Parsed]:
    # kubectl ends every line with LF, the last one too, which shows in a closing block scalar.
    text = text.replace("\r\n", "\n")
    pieces = _SEPARATOR.split(text if text.endswith("\n") else text + "\n")
    allowance = values.Allowance(repeated_keys=as_helm)
    line = 1
    for piece, after_dashes in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        if line > 1:
            piece = piece.removeprefix("\ufeff")  # left over from joining files
        if "\ufeff" in piece and (stray := _STRAY_BOM.search(piece)):
            at = line + piece.count("\n", 0, stray.end())
            raise Refusal("this line starts with an invisible byte order mark; remove it", at)
        if piece:
            value, start = values.load(piece, line, allowance, strict)
            if value is not None:
                yield Parsed(value, start, Locator(piece, line))
        line += piece.count("\n")
        if not _COMMENT.fullmatch(after_dashes):
            raise Refusal("only a space and a comment may follow '---' on its line", line)
        line += 1


def _json(text: str) -> Iterator[Parsed]:
    decoder = json.JSONDecoder(
        object_pairs_hook=_mapping, parse_int=_number, parse_float=_number, parse_constant=_number
    )
    line, end = 1, 0
    while (blank := _BLANK.match(text, end)) and (start := blank.end()) < len(text):
        line += text.count("\n", end, start)
        try:
            value, end = decoder.raw_decode(text, start)
            if values.measure(value)[1] > limits.NESTING:
                raise values.too_deep(line)
            orjson.dumps(value)
        except RecursionError:
            raise values.too_deep(line) from None
        except orjson.JSONEncodeError:
            raise Refusal("a \\u escape is half of a surrogate pair", line) from None
        except Refusal as refusal:
            raise _with_line(refusal, text[start:], line) from None
        if value is not None:
            yield Parsed(value, line, Locator(text[start:end], line))
        line += text.count("\n", start, end)


def _with_line(refusal: Refusal, text: str, line: int) -> Refusal:
    """The JSON decoder's hooks are not told the position, but the YAML parser knows it."""
    try:
        values.load(as_yaml(text), line, values.Allowance())
    except Refusal as located:
        if str(located).startswith(str(refusal)):
            line = located.line
    return Refusal(str(refusal), line)


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise Refusal(f"duplicate key {key[:80]!r}")
        mapping[key] = value
    return mapping


def _number(text: str) -> int | float:
    if not math.isfinite(float(text)):
        raise Refusal("a number is out of range")
    return scalars.number(int(text) if text.lstrip("-").isdigit() else float(text))
