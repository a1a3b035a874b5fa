"""Two pairs of renders are marked alike, unless something else than a generated value differs."""

import base64
import random
import string
import uuid

import pytest

from driftmend.core.problems import Origin
from driftmend.core.render.intent import Document
from driftmend.core.render.volatile import generated_paths, marked
from tests.support import manifests as m


def word(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_letters + string.digits, k=12))


def certificate(rng: random.Random) -> str:
    lines = [rng.choice(["MIIDGzCCAgOgAwIBAgIQ", word(rng)]) for _ in range(rng.choice([3, 4]))]
    return "\n".join(
        ["-----BEGIN CERTIFICATE-----", *lines, word(rng), "-----END CERTIFICATE-----"]
    )


GENERATORS = {
    "word": word,
    "base64": lambda rng: base64.b64encode(rng.randbytes(rng.choice([16, 17, 18]))).decode(),
    "uuid": lambda rng: str(uuid.UUID(bytes=rng.randbytes(16), version=4)),
    "time": lambda rng: f"2030-01-31T12:0{rng.randrange(2)}:00.{rng.randrange(10**9)}Z",
    "certificate": certificate,
}


def rendered_twice(make) -> dict:
    one, other = ([Document(make(), Origin("t.yaml"))] for _ in range(2))
    return marked(one, other)[0].manifest


def encoded_in(kind: str, section: str):
    def place(text: str) -> dict:
        data = {"conf": base64.b64encode(text.encode()).decode()}
        return m.manifest("v1", kind, "a", None, **{section: data})

    return place


PLACES = {
    "text": lambda text: m.configmap("a", conf=text),
    "secret": encoded_in("Secret", "data"),
    "binary": encoded_in("ConfigMap", "binaryData"),
}


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize("generate", GENERATORS.values(), ids=GENERATORS)
def test_a_generated_value_hides_no_change_beside_it(generate, place):
    rng = random.Random(1)

    def shown(user: str = "app", host: str = "db", port: int = 1) -> dict:
        return rendered_twice(lambda: place(f"url={user}/{generate(rng)}@{host}\nport={port}\n"))

    usual = shown()
    assert generated_paths(usual) in (["data.conf"], ["binaryData.conf"])
    assert all(shown() == usual for _ in range(100))
    assert usual not in (shown(user="root"), shown(host="db2"), shown(port=2))


def test_a_generated_name_is_the_same_object():
    rng = random.Random(1)
    job = rendered_twice(lambda: m.job(f"migrate-{word(rng)}"))
    assert job == m.job("migrate-[generated]")


def test_a_stable_object_is_left_as_it_is():
    assert rendered_twice(lambda: m.deployment("web")) == m.deployment("web")
    assert generated_paths(m.deployment("web")) == []
