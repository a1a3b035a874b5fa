"""One YAML document as JSON values.

Built from the C parser's events without recursion: PyYAML's own loader overflows the C stack on
deep nesting, lets duplicate keys pass, and reads scalars and merge keys unlike kubectl.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
import yaml

from driftmend.source import limits
from driftmend.source.errors import Refusal
from driftmend.source.yaml import scalars

_MERGE = object()
_NO_KEY = object()
_COLLECTION_TAGS = (None, f"{scalars.TAG}map", f"{scalars.TAG}seq")


@dataclass(slots=True)
class Allowance:
    """What one file may do, and what its aliases may still add."""

    values: int = limits.ALIAS_VALUES
    size: int = limits.FILE_BYTES
    repeated_keys: bool = False
    """Whether a key may stand twice. The last then counts."""


class _Anchor(NamedTuple):
    body: bytes
    values: int
    height: int


@dataclass(slots=True)
class _Open:
    """A mapping or sequence whose end has not been read yet."""

    value: Any
    is_flow: bool = False
    key: Any = _NO_KEY
    written: set[str] = field(default_factory=set)


def events(text: str) -> Iterator[Any]:
    return iter(yaml.CSafeLoader(text).get_event, None)


def too_deep(line: int) -> Refusal:
    return Refusal(f"nested deeper than the limit of {limits.NESTING} levels", line)


def load(text: str, first_line: int, allowance: Allowance, strict: bool = False) -> tuple[Any, int]:
    """The document's value, and the line on which it starts.

    `strict` refuses a merge that other YAML parsers would resolve differently.
    """
    try:
        return _Loader(text, first_line, allowance, strict).load()
    except yaml.MarkedYAMLError as error:
        raise _syntax(error, text, first_line) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.encode()[: error.position].count(b"\n")
        raise Refusal("not valid YAML: control characters are not allowed", line) from None


def _syntax(error: yaml.MarkedYAMLError, text: str, first_line: int) -> Refusal:
    # The C parser's own words are constants; only str(error) would quote the file.
    unclosed = error.problem in ("could not find expected ':'", "found unexpected end of stream")
    mark = error.context_mark if unclosed else error.problem_mark
    lines = text.removesuffix("\n").split("\n")
    at = min(mark.line if mark else 0, len(lines) - 1)
    for index, line in enumerate(lines[: at + 3]):
        if line.startswith("<<<<<<< "):
            return Refusal("a merge conflict is not resolved", first_line + index)
    if "nesting depth" in (error.problem or ""):  # newer parsers have a limit of their own
        return too_deep(first_line + at)
    if re.match(r" *\t", lines[at]):
        return Refusal("not valid YAML: indent with spaces, not tabs", first_line + at)
    if lines[at].startswith("```"):
        return Refusal("not valid YAML: remove the Markdown fence (```)", first_line + at)
    # The parser notices these only a line or two later.
    for index in range(max(at - 2, 0), at + 1):
        if re.match(r"[ -]*(\xa0|[\w./-]+:\xa0)", lines[index]):
            cause = "a no-break space (U+00A0) stands where a plain space belongs"
            return Refusal(f"not valid YAML: {cause}", first_line + index)
        if lines[index].lstrip().startswith(("//", "/*")):
            cause = "JSON has no comments, and those of YAML start with #"
            return Refusal(f"not valid YAML: {cause}", first_line + index)
    cause = " ".join(part for part in (error.problem, error.context) if part)
    return Refusal(f"not valid YAML: {cause}", first_line + at)


class _Loader:
    def __init__(self, text: str, first_line: int, allowance: Allowance, strict: bool) -> None:
        self._strict = strict
        self._text = text
        self._first_line = first_line
        self._allowance = allowance
        self._stack = [_Open([])]
        self._anchors: dict[str, Any] = {}
        self._measured: dict[str, _Anchor] = {}

    def load(self) -> tuple[Any, int]:
        start = 0
        stack = self._stack
        for event in events(self._text):
            kind = type(event)
            try:
                if kind is yaml.ScalarEvent:
                    self._scalar(event)
                elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                    start = start or self._first_line + event.start_mark.line
                    self._open(event, {} if kind is yaml.MappingStartEvent else [])
                elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                    self._add(stack.pop().value)
                elif kind is yaml.AliasEvent:
                    self._alias(event.anchor)
                elif kind is yaml.DocumentStartEvent and stack[0].value:
                    raise Refusal("kubectl would drop this document; end lines with LF or CRLF")
            except Refusal as refusal:
                raise Refusal(str(refusal), self._first_line + event.start_mark.line) from None
        return next(iter(stack[0].value), None), start or self._first_line

    def _scalar(self, event: Any) -> None:
        value: Any = event.value
        # These two are good YAML, but kubectl's parser is older.
        if "?" in value and not event.style and self._stack[-1].is_flow:
            raise Refusal("inside [ ] or { }, a value with '?' must be in quotes")
        if "/" in value and event.style == '"' and "\\/" in self._source(event):
            raise Refusal("kubectl does not know the escape \\/ in YAML; write /")
        if event.tag is not None:
            value = scalars.tagged(event.tag, value)
        elif not event.style:
            if value == "<<" and self._wants_key() and not event.anchor:
                value = _MERGE
            else:
                value = scalars.plain(value)
        if event.anchor:
            self._name(event.anchor, value)
        self._add(value)

    def _source(self, event: Any) -> str:
        """A quoted scalar as it is written, without its escaped backslashes."""
        return self._text[event.start_mark.index : event.end_mark.index].replace("\\\\", "")

    def _open(self, event: Any, value: Any) -> None:
        if event.tag not in _COLLECTION_TAGS:
            raise Refusal("this YAML tag is not supported")
        if len(self._stack) > limits.NESTING:
            raise too_deep(0)
        if event.anchor:
            self._name(event.anchor, value)
        self._stack.append(_Open(value, bool(event.flow_style)))

    def _name(self, anchor: str, value: Any) -> None:
        self._anchors[anchor] = value
        self._measured.pop(anchor, None)

    def _alias(self, name: str) -> None:
        if name not in self._anchors:
            raise Refusal("this alias has no anchor above it; quote a value that starts with '*'")
        value = self._anchors[name]
        if any(value is parent.value for parent in self._stack):
            raise Refusal("this alias is inside the value that it stands for")
        if isinstance(value, list) and self._stack[-1].key is _MERGE:
            raise Refusal("the merge key << takes a mapping, or a list written in place")
        if name not in self._measured:
            self._measured[name] = _Anchor(orjson.dumps(value), *measure(value))
        anchor = self._measured[name]
        self._allowance.values -= anchor.values
        self._allowance.size -= len(anchor.body)
        if self._allowance.values < 0 or self._allowance.size < 0:
            raise Refusal(
                f"aliases expand past the limit of {limits.ALIAS_VALUES:,} values"
                f" or {limits.FILE_BYTES // limits.MIB} MiB"
            )
        if len(self._stack) - 1 + anchor.height > limits.NESTING:
            raise too_deep(0)
        # A copy, so that a change to one place in a manifest never shows in another.
        self._add(orjson.loads(anchor.body) if anchor.height else value)

    def _wants_key(self) -> bool:
        top = self._stack[-1]
        return top.key is _NO_KEY and type(top.value) is dict

    def _add(self, value: Any) -> None:
        top = self._stack[-1]
        if top.key is _NO_KEY and type(top.value) is dict:
            written = set() if self._allowance.repeated_keys else top.written
            top.key = value if value is _MERGE else _new_key(value, written)
            return
        if type(value) is int or type(value) is float:
            value = scalars.number(value)
        if top.key is _NO_KEY:
            top.value.append(value)
        elif top.key is _MERGE:
            if self._strict and top.value:
                raise Refusal("the merge key << must come first in its mapping")
            _merge(top.value, value)
        else:
            top.value[top.key] = value
        top.key = _NO_KEY


def _new_key(value: Any, written: set[str]) -> str:
    key = scalars.key(value)
    if key in written:
        hint = "; is a '---' missing above it?" if key in ("apiVersion", "kind") else ""
        raise Refusal(f"duplicate key {key[:80]!r}{hint}")
    written.add(key)
    return key


def _merge(target: dict[str, Any], merged: Any) -> None:
    # As in kubectl, and against the YAML standard, a merge also replaces the keys above it.
    for source in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(source, dict):
            raise Refusal("the merge key << takes a mapping, or a list of mappings")
        target.update(source)


def measure(value: Any) -> tuple[int, int]:
    """How many values this one is made of, and how many levels deep it is."""
    count, height, level = 0, 0, [value]
    while level:
        count += len(level)
        parents = [item for item in level if isinstance(item, dict | list)]
        height += bool(parents)
        level = [
            child
            for parent in parents
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return count, height
