"""The resources of `pulumi_random`, served without its plugin.

Each has a recipe: the bytes that are stored, and the outputs that follow from them. Defaults are
filled in first, so spelling one out makes no new value.

A recipe's inputs and outputs are a stored format: to change either would change users' passwords.
"""

import base64
import hashlib
import secrets
import string
import uuid
from collections.abc import Callable
from typing import NamedTuple

from driftmend.core.objects.identity import Json
from driftmend.core.render.intent import canonical

_LONGEST = 1024
_SPECIAL = "!@#$%&*()-_=+[]{}<>:?"


class Recipe(NamedTuple):
    inputs: Json
    """All that the value depends on."""
    make: Callable[[], bytes]
    outputs: Callable[[bytes], Json]


def recipe_for(token: str, inputs: Json) -> Recipe:
    """Raises ValueError for an input that makes no value."""
    kind = token.rpartition(":")[2]
    recipe = _RECIPES[kind](inputs)
    keepers = {"keepers": inputs.get("keepers") or {}}
    return recipe._replace(inputs=recipe.inputs | keepers | {"type": kind})


def unsupported_generator(token: str) -> str | None:
    if token.rpartition(":")[2] in _RECIPES:
        return None
    return f"it is not supported; use one of {', '.join(_RECIPES)}"


def _count(inputs: Json, name: str, least: int = 1) -> int:
    value = inputs.get(name, 0)
    if type(value) is not int or not least <= value <= _LONGEST:
        raise ValueError(f"{name} must be a whole number from {least} to {_LONGEST}")
    return value


def _text(inputs: Json) -> Recipe:
    classes = {
        "upper": string.ascii_uppercase,
        "lower": string.ascii_lowercase,
        "numeric": string.digits,
        "special": inputs.get("overrideSpecial") or _SPECIAL,
    }
    given = {"numeric": inputs.get("number", True)} | inputs
    used = {name: bool(given.get(name, True)) for name in classes}
    least = {name: _count(inputs, f"min{name.title()}", 0) for name in classes}
    length, pool = _count(inputs, "length"), "".join(classes[n] for n in classes if used[n])
    if (rest := length - sum(least.values())) < 0:
        raise ValueError("length is less than the sum of the min_ inputs")
    if rest and not pool:
        raise ValueError("one of upper, lower, numeric and special must be true")

    def make() -> bytes:
        signs = [secrets.choice(classes[name]) for name in classes for _ in range(least[name])]
        signs += (secrets.choice(pool) for _ in range(rest))
        secrets.SystemRandom().shuffle(signs)
        return "".join(signs).encode()

    settings: Json = used | {f"min{name.title()}": count for name, count in least.items()}
    settings |= {"length": length, "overrideSpecial": classes["special"]}
    return Recipe(settings, make, lambda raw: dict.fromkeys(("id", "result"), raw.decode()))


def _password(inputs: Json) -> Recipe:
    return _text(inputs)._replace(outputs=lambda raw: {"id": "none", "result": raw.decode()})


def _id(inputs: Json) -> Recipe:
    length, prefix = _count(inputs, "byteLength"), inputs.get("prefix", "")

    def outputs(raw: bytes) -> Json:
        for_urls = base64.urlsafe_b64encode(raw).decode().rstrip("=")
        forms = {"b64Url": for_urls, "b64Std": base64.b64encode(raw).decode(), "hex": raw.hex()}
        forms["dec"] = str(int.from_bytes(raw))
        return {name: f"{prefix}{text}" for name, text in forms.items()} | {"id": for_urls}

    settings = {"byteLength": length, "prefix": prefix}
    return Recipe(settings, lambda: secrets.token_bytes(length), outputs)


def _bytes(inputs: Json) -> Recipe:
    length = _count(inputs, "length")

    def outputs(raw: bytes) -> Json:
        return {"id": "none", "base64": base64.b64encode(raw).decode(), "hex": raw.hex()}

    return Recipe({"length": length}, lambda: secrets.token_bytes(length), outputs)


def _integer(inputs: Json) -> Recipe:
    low, high, seed = inputs.get("min"), inputs.get("max"), inputs.get("seed")
    if type(low) is not int or type(high) is not int or low > high:
        raise ValueError("min and max must be whole numbers, and min no more than max")

    def make() -> bytes:
        return hashlib.sha256(canonical(seed)).digest() if seed else secrets.token_bytes(32)

    def outputs(raw: bytes) -> Json:
        result = low + int.from_bytes(raw) % (high - low + 1)
        return {"id": str(result), "result": result}

    return Recipe({"min": low, "max": high, "seed": seed}, make, outputs)


def _uuid(inputs: Json) -> Recipe:
    def outputs(raw: bytes) -> Json:
        made = uuid.UUID(bytes=hashlib.sha256(raw).digest()[:16], version=4)
        return dict.fromkeys(("id", "result"), str(made))

    return Recipe({}, lambda: secrets.token_bytes(32), outputs)


_RECIPES: dict[str, Callable[[Json], Recipe]] = {
    "RandomPassword": _password,
    "RandomString": _text,
    "RandomId": _id,
    "RandomBytes": _bytes,
    "RandomInteger": _integer,
    "RandomUuid": _uuid,
    "RandomUuid4": _uuid,
}
