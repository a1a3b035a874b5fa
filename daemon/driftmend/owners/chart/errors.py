"""Why a Chart has no new render. Its last one is enforced all the same."""

from collections.abc import Iterator
from contextlib import contextmanager

from driftmend.core.problems import DriftmendError, Problem, Reason
from driftmend.core.wording import printable
from driftmend.source.charts.store import NotCachedError
from driftmend.source.errors import Refusal, SourceError


class ChartError(DriftmendError):
    def __init__(self, problem: Problem, *, lasts: bool = False) -> None:
        """If it `lasts`, only new inputs or a trigger are a reason to try again."""
        super().__init__(str(problem))
        self.problem = problem
        self.lasts = lasts


def invalid(message: str) -> ChartError:
    return ChartError(Problem(Reason.INVALID_MANIFEST, printable(message)))


@contextmanager
def as_problems() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise invalid(str(refusal)) from None
    except NotCachedError:
        raise
    except SourceError as error:
        raise ChartError(Problem(Reason.SOURCE_UNAVAILABLE, str(error))) from None
