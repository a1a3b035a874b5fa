"""What every command offers at a terminal."""

import io
import sys
from collections.abc import Iterator

import click
import pytest

from driftmend.cli.main import driftmend, load_command
from driftmend.cli.output.progress import progress
from tests.support.waiting import eventually


def commands(command: click.Command, name: str) -> Iterator[tuple[str, click.Command]]:
    yield name, command
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(load_command(word) if command is driftmend else below, f"{name} {word}")


COMMANDS = dict(commands(driftmend, "driftmend"))


@pytest.mark.parametrize(("name", "command"), COMMANDS.items(), ids=COMMANDS)
def test_each_help_has_an_example_of_its_command(name: str, command: click.Command):
    assert name in (command.help or "").partition("Example")[2]


@pytest.mark.parametrize("name", driftmend.commands)
def test_the_list_of_commands_quotes_each_command_s_own_help(name: str):
    assert driftmend.commands[name].help == (load_command(name).help or "").splitlines()[0]


class Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


def test_the_spinner_appears_on_a_terminal_and_leaves_no_trace(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with progress("Reading \x1b[31m", after=0):
        eventually(screen.getvalue)
    assert "Reading \\x1b[31m" in screen.getvalue()
    assert screen.getvalue().endswith("\r\x1b[K")


@pytest.mark.parametrize(("stream", "after"), [(Terminal, 3600), (io.StringIO, 0)])
def test_the_spinner_is_silent_for_quick_work_and_in_a_pipe(monkeypatch, stream, after):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := stream())
    with progress("Reading", after=after):
        pass
    assert screen.getvalue() == ""
