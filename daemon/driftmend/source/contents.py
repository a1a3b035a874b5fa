"""What a path holds."""

from collections.abc import Iterable
from dataclasses import dataclass

from driftmend.core.problems import Origin, Problem
from driftmend.core.render.intent import Document


@dataclass(frozen=True, slots=True)
class Contents:
    """With any problem the documents are incomplete, and must not be applied or pruned against."""

    documents: tuple[Document, ...] = ()
    """Shared between reads, so a manifest must be copied before it is changed."""
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()
    missing: bool = False
    """The path does not exist."""

    @classmethod
    def join(cls, parts: Iterable["Contents"]) -> "Contents":
        documents: list[Document] = []
        problems: set[Problem] = set()
        warnings: set[str] = set()
        for part in parts:
            documents += part.documents
            problems.update(part.problems)
            warnings.update(part.warnings)
        return cls(tuple(documents), tuple(sorted(problems, key=_place)), tuple(sorted(warnings)))


def _place(problem: Problem) -> tuple[str, int, str]:
    origin = problem.origin or Origin("")
    return origin.file, origin.line, problem.message
