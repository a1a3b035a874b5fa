"""The manual holds together: its links lead somewhere, and its commands exist."""

import itertools
import json
import re
import shlex
import tomllib

import click
import pytest

from driftmend.cli.main import driftmend, load_command
from tests.support.manual import MANUAL, PAGES, README, ROOT, Page
from tests.support.words import private_words

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def test_the_readme_lists_every_page():
    assert {f"docs/{page.file.name}" for page in MANUAL} - set(README.links) == set()


@each_page
def test_a_page_opens_with_its_purpose_and_an_example(page):
    kinds = [token.type for token in page.tokens[3:]]
    assert kinds[0] == "paragraph_open"
    assert "fence" in kinds[: kinds.index("heading_open")]


@each_page
def test_a_page_uses_the_words_of_the_field(page):
    assert private_words(page.file.read_text()) == []


@each_page
def test_every_link_leads_somewhere(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        file = page.file.parent / path if path else page.file
        return not file.exists() or (anchor and anchor not in Page(file).anchors)

    assert [link for link in page.links if "://" not in link and is_broken(link)] == []


@each_page
def test_no_example_escapes_its_check_under_another_language(page):
    readers = {"json": json.loads, "toml": tomllib.loads}
    for block in page.blocks:
        assert block.language in (*readers, "yaml", "python", "sh", "console", "text", "dockerfile")
        if block.language in readers:
            assert readers[block.language](block.text)


def commands_on(page):
    for block in page.blocks:
        prompt = {"sh": "^", "console": r"^\$ "}.get(block.language)
        lines = re.findall(f"{prompt}driftmend (.*)", block.text.replace("\\\n", ""), re.M)
        yield from (shlex.split(line, comments=True) for line in lines if prompt)


@each_page
def test_every_command_and_flag_exists(page):
    for name, *words in commands_on(page):
        assert name in driftmend.commands
        command = load_command(name)
        if isinstance(command, click.Group):
            command = command.commands[words[0]]
        known = {flag for option in command.params for flag in option.opts} | {"--help"}
        own = itertools.takewhile("--".__ne__, words)
        flags = {word.partition("=")[0] for word in own if re.match(r"--?[a-z]", word)}
        assert flags <= known, words


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", PAGES["architecture"].file.read_text())
    files = [str(file) for top in ("daemon", "tests") for file in (ROOT / top).rglob("*.py")]
    files += [f"{folder}/" for folder in ROOT.iterdir()]
    assert len(named) > 50
    assert [name for name in named if not any(f"/{name}" in file for file in files)] == []
