"""The stacks and policies to load beside the bundled ones. Code never comes from a synced repo."""

from dataclasses import dataclass
from pathlib import Path

from driftmend.engine.engine import Engine


@dataclass(frozen=True, slots=True)
class Code:
    stacks: tuple[Path, ...] = ()
    policies: tuple[Path, ...] = ()
    policy_config: Path | None = None

    def engine(self) -> Engine:
        return Engine(self.stacks, policy_folders=self.policies, policy_config=self.policy_config)
