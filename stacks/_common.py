"""Quantities, a container's resources, and names that fit labels and Services.

A change to what these give may change pod templates, and so restart pods.
"""

import hashlib
import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from driftmend import Spec

QUANTITY = r"^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"
UNITS = {
    **{suffix: Fraction(1000) ** n for n, suffix in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{letter}i": Fraction(1024) ** n for n, letter in enumerate("KMGTPE", 1)},
}


@lru_cache(maxsize=1024)  # Fractions are slow, and most specs use the same few quantities.
def amount(quantity: str) -> Fraction:
    """The number that a quantity such as 500m or 1Gi stands for."""
    number = quantity.rstrip("".join(UNITS))
    return Fraction(number) * UNITS[quantity.removeprefix(number)]


def canonical(quantity: object) -> str:
    """A quantity as the API server stores it, so that comparing the two needs no request."""
    if isinstance(quantity, bool) or not isinstance(quantity, str | int | float):
        raise ValueError("it must be a quantity such as 500m or 1Gi")
    return stored_form(str(quantity))


@lru_cache(maxsize=1024)
def stored_form(text: str) -> str:
    value = Fraction(math.ceil(amount(text) * 1000), 1000)
    binary = text.endswith("i") and value % 1024 == 0
    for suffix, unit in reversed(UNITS.items()):
        if value and value % unit == 0 and suffix.endswith("i") == binary:
            return f"{value // unit}{suffix}"
    return "0"


# Any, because a Pod takes `cpu: 0.5` and a CRD has no type for "a number or a string".
Quantity = Annotated[
    Any,
    Field(json_schema_extra={"pattern": QUANTITY, "maxLength": 32, "minimum": 0}),
    AfterValidator(canonical),
]


class Resources(Spec):
    requests: dict[str, Quantity] | None = Field(
        None, description="The resources reserved for each pod."
    )
    limits: dict[str, Quantity] | None = Field(None, description="The most that each pod may use.")


def label_value(name: str) -> str:
    return name if len(name) <= 63 else shortened(name)


def service_name(name: str) -> str:
    return name if re.fullmatch("[a-z][-a-z0-9]{0,62}", name) else shortened(name)


def shortened(name: str) -> str:
    """A DNS label for a name that is none. The hash keeps similar names apart."""
    stem = name.replace(".", "-") if name[0].isalpha() else f"x-{name.replace('.', '-')}"
    return f"{stem[:52].rstrip('-')}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"
