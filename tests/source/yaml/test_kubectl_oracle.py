"""A file means what it means to the real kubectl, or is refused."""

import asyncio
import json
import random
import subprocess
from pathlib import Path

from driftmend.core.render.intent import canonical
from driftmend.programs.fetch import program
from driftmend.source.yaml.objects import read_objects

BARE = """
y Y n N yes Yes yEs NO on On off OFF true True tRUE false null Null NULL nULL ~ = <<
0 -0 -0.0 +1 1. .5 -.5 1.0 1.50 1e3 1E-3 1e18 1e19 1e21 1e400 1_000 1__0 _1 .5_0 ._5
0644 0o644 0O7 089 0x1F 0X1f 0x 0b11 -0b11 0b-1 0b2 12:30 190:20:30.15 1.2.3 .inf
9223372036854775807 9223372036854775808 -9223372036854775809 +9223372036854775808
18446744073709551616 0xFFFFFFFFFFFFFFFFF 123456789012345678e0 9007199254740993.0
2026-01-01 2026-1-1T1:2:3Z .nan -.nan a:b a#b a?b ?a :a a: -a 100m é ٣ 😀
"""
QUOTED = ["'it''s'", r'"a\tb\x41\u00e9\\/"', r'"\N\_\L\e\0"', r'"\/"', '"a\n    b"', "''"]
WORDS = [*BARE.split(), *QUOTED, "a b", "a # c"]
OPENINGS = [*["", "", "---\n", "# top\n---\n", "#\n---\n\ufeff"] * 4, "---#\n", "\ufeff\ufeff"]
TAGS = ["!!str ", "!!int ", "!!float ", "!!bool ", "!!null ", "!!binary ", "! ", "!x ", "!!set "]
NOISE = [*" \t\n\r:-?,[]{}#&*!|>'\"%@`\\\ufeff\x85\u2028\xa0", ": ", "\n---\n", "\n...\n", "\n  "]


def scalar(rng: random.Random) -> str:
    if rng.random() < 0.3:
        return "".join(rng.choices("00112789+-._eExob", k=rng.randint(1, 5)))
    return (rng.choice(TAGS) if rng.random() < 0.05 else "") + rng.choice(WORDS)


def flow(rng: random.Random, depth: int) -> str:
    shape, count = rng.random(), rng.randint(0, 3)
    if not depth or shape < 0.6:
        return scalar(rng)
    if shape < 0.7:
        return rng.choice(["*one", "*two"])
    if shape < 0.85:
        return f"[{', '.join(flow(rng, depth - 1) for _ in range(count))}]"
    return f"{{{', '.join(f'{scalar(rng)}: {flow(rng, depth - 1)}' for _ in range(count))}}}"


def entry(rng: random.Random) -> str:
    shape = rng.random()
    key = rng.choice("abcdefgh") if rng.random() < 0.7 else scalar(rng)
    if shape < 0.15:
        return f"<<: {rng.choice(['*one', '*two', '[*one, *two]', '{a: 9}'])}"
    if shape < 0.3:
        lines = rng.choices(["    x", "     y ", "", "    # z", "    ---"], k=rng.randint(0, 3))
        return "\n".join([f"{key}: {rng.choice('|>')}{rng.choice(['', '+', '-', '2'])}", *lines])
    if shape < 0.4:
        return f"{key}:\n  - {flow(rng, 1)}\n  - {rng.choice(['', '&one '])}{flow(rng, 1)}"
    return f"{key}: {flow(rng, 2)}"


def yaml_file(rng: random.Random, name: str) -> bytes:
    body = "".join(f"\n  {entry(rng)}" for _ in range(rng.randint(1, 3)))
    body += rng.choice(["", "\n", "\n\n", "\n...\n", "\n---", "\n--- # end\n"])
    for _ in range(rng.choice([0, 0, 1, 2])):
        at = rng.randint(0, len(body))
        body = body[:at] + rng.choice(NOISE) + body[at:]
    text = rng.choice(OPENINGS)
    text += f"apiVersion: example.com/v1\nkind: Sample\nmetadata: {{name: {name}}}\n"
    text += f"anchors: [&one {{a: 1, b: 1}}, &two {{b: 2, c: 2}}]\nspec:{body}"
    text = text.replace("\n", rng.choice(["\n", "\n", "\r\n"]))
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-8", "utf-8-sig", "utf-16"]))


def json_file(rng: random.Random, name: str) -> bytes:
    head = f'"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {{"name": "{name}"}}'
    tail = rng.choice(["", "\n", "\n---\n", " # end", " null"])
    return f'{{{head},\n\t"spec": [{scalar(rng)}, {scalar(rng)}]}}{tail}'.encode()


def kubectl_reads(folder: Path) -> dict[str, bytes]:
    kubectl = asyncio.run(program("kubectl", pinned=True))
    command = [kubectl, "label", "--local", "-f", folder, "a=b", "-o", "json"]
    text = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    objects, at = {}, 0
    while at < len(text):
        value, end = json.JSONDecoder(parse_int=go_number).raw_decode(text, at)
        del value["metadata"]["labels"]
        objects[value["metadata"]["name"]] = canonical(value)
        at = end + 1
    return objects


def go_number(text: str) -> int | float:
    return int(text) if -(2**63) <= int(text) < 2**63 else float(text)


def disagreements(folder: Path, seed: int, count: int) -> tuple[int, list[tuple]]:
    rng, ours = random.Random(seed), {}
    for number in range(count):
        name = f"case-{number}"
        data = (json_file if number % 10 == 0 else yaml_file)(rng, name)
        contents = read_objects(data, name)
        if not contents.problems:
            (folder / f"{name}.yaml").write_bytes(data)
            (document,) = contents.documents
            ours[name] = data, canonical(document.manifest)
    theirs = kubectl_reads(folder)
    cases = [(data, body, theirs.get(name)) for name, (data, body) in ours.items()]
    return len(cases), [case for case in cases if case[1] != case[2]]


def test_what_we_accept_is_what_kubectl_reads(tmp_path):
    accepted, different = disagreements(tmp_path, seed=1, count=3000)
    assert different == []
    assert accepted > 1200  # refusing everything would agree too
