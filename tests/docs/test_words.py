"""What the product tells a user is in the words of the field."""

import ast
from collections.abc import Iterator
from pathlib import Path

import click
import pytest
import yaml

from driftmend.cli.main import driftmend, load_command
from tests.support.words import private_words

ROOT = Path(__file__).parents[2]
RELEASED = {"pass failed", "pass crashed", "tick failed"}
"""Log events that people match on."""


def help_pages(command: click.Command) -> Iterator[str]:
    yield command.get_help(click.Context(command))
    for name, each in getattr(command, "commands", {}).items():
        yield from help_pages(load_command(name) if command is driftmend else each)


def texts_under(value: object, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(value.get(name), str):
            yield value[name]
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from texts_under(each, name)


def literals(node: ast.AST) -> Iterator[str]:
    """Without docstrings, and without single words, which are keys and names."""
    match node:
        case ast.Expr(ast.Constant()):
            pass
        case ast.Constant(str(text)) if " " in text:
            yield text
        case _:
            for child in ast.iter_child_nodes(node):
                yield from literals(child)


def offending(texts: list[str]) -> dict[str, list[str]]:
    assert texts
    return {text: found for text in texts if (found := private_words(text))}


def test_no_help_page_uses_a_private_word():
    assert offending(list(help_pages(driftmend))) == {}


@pytest.mark.parametrize(
    ("files", "field"),
    [("crds/*.yaml", "description"), ("deploy/components/monitoring/*.yaml", "summary")],
)
def test_no_crd_description_or_alert_uses_a_private_word(files, field):
    documents = [list(yaml.load_all(f.read_text(), yaml.CSafeLoader)) for f in ROOT.glob(files)]
    assert offending(list(texts_under(documents, field))) == {}


def test_only_released_log_events_use_a_private_word():
    files = (f for top in ("daemon", "stacks", "policies") for f in (ROOT / top).rglob("*.py"))
    texts = [text for file in files for text in literals(ast.parse(file.read_text()))]
    assert offending(texts).keys() == RELEASED


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Each tick mends drift.", ["tick", "mends"]),
        ("The next look starts a\npass", ["next look", "a\npass"]),
        ("driftmend counts `pass failed` in drift_mended_total", []),
        ("Pass --repo, and look at the PersistentVolumeClaim from conda-forge", []),
    ],
)
def test_private_words_are_told_from_code_and_from_ordinary_verbs(text, found):
    assert private_words(text) == found
