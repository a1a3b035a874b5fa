"""What the user chose for a daemon or a single sync."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from driftmend.core.cron import Schedule
from driftmend.engine.code import Code
from driftmend.kube.config import Target


@dataclass(frozen=True, slots=True)
class Settings:
    target: Target
    schedule: Schedule
    git_cache: Path
    namespace: str | None = None
    """Selects the owners to serve."""
    watch: bool = True
    heartbeat: timedelta | None = None
    code: Code = field(default_factory=Code)
    confined_to: str | None = None
    """The only namespace that is read or written, so that Roles are enough."""
    shard: str = ""
    lease_duration: timedelta = timedelta(seconds=15)
    notify_url_file: Path | None = None
    notify_deployed: bool = False
    reload: bool = False
