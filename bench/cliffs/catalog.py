"""Every cliff."""

from bench.cliffs.hanging_remotes import HANGING_REMOTES
from bench.cliffs.large_values import LARGE_VALUES
from bench.cliffs.overlays import OVERLAYS
from bench.cliffs.printing import PRINTING_LARGE, PRINTING_SMALL
from bench.cliffs.pull_requests import PULL_REQUESTS
from bench.cliffs.unready import UNREADY

CLIFFS = (
    OVERLAYS,
    HANGING_REMOTES,
    PULL_REQUESTS,
    LARGE_VALUES,
    UNREADY,
    PRINTING_LARGE,
    PRINTING_SMALL,
)
