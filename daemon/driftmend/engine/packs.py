"""Policy packs as the daemon knows them: as data, once a worker has loaded them."""

from dataclasses import dataclass
from pathlib import Path

from driftmend.core.objects.identity import Json
from driftmend.core.problems import Origin


@dataclass(frozen=True, slots=True)
class PolicyPack:
    folder: Path
    config: Json
    """The level and the settings of each of its policies, as `--policy-pack-config` takes them."""


@dataclass(frozen=True, slots=True)
class Policy:
    """A policy that is not disabled."""

    name: str
    mandatory: bool
    of_stack: bool
    """It checks an owner's children as a whole."""
    origin: Origin


@dataclass(frozen=True, slots=True)
class Packs:
    packs: tuple[PolicyPack, ...] = ()
    policies: tuple[Policy, ...] = ()
    """Workers speak of a policy by its position here."""
    fingerprint: str = ""

    @classmethod
    def unpack(cls, report: Json) -> "Packs":
        return cls(
            tuple(PolicyPack(Path(folder), config) for folder, config in report["packs"]),
            tuple(
                Policy(name, mandatory, of_stack, Origin(*origin))
                for name, mandatory, of_stack, origin in report["policies"]
            ),
            report["fingerprint"],
        )
