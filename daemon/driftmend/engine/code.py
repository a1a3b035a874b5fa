"""The stacks and policies to load beside the bundled ones. Code never comes from a synced repo."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from driftmend.engine.engine import Engine


@dataclass(frozen=True, slots=True)
class Code:
    stacks: tuple[Path, ...] = ()
    policies: tuple[Path, ...] = ()
    policy_config: Path | None = None

    def engine(self) -> Engine:
        return Engine(self.stacks, policy_folders=self.policies, policy_config=self.policy_config)


def fingerprint(engine: Engine) -> dict[str, str]:
    """Two programs with equal fingerprints make equal plans."""
    return {"version": version("driftmend"), **engine.fingerprints}
