"""What a path holds."""

from collections.abc import Sequence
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
    sealed: tuple[str, ...] = ()
    """The files whose values are placeholders, for want of a key."""
    refusals: tuple[Problem, ...] = ()
    """Each concerns one resource, and leaves the other documents fit to be applied."""
    unexpanded: int = 0
    """How many remote bases, charts and builds that need them a command has left out."""

    @classmethod
    def join(cls, parts: Sequence["Contents"]) -> "Contents":
        documents = tuple(document for part in parts for document in part.documents)
        problems = {problem for part in parts for problem in part.problems}
        warnings = {warning for part in parts for warning in part.warnings}
        return cls(
            documents,
            tuple(sorted(problems, key=_place)),
            tuple(sorted(warnings)),
            sealed=tuple(sorted({file for part in parts for file in part.sealed})),
            unexpanded=sum(part.unexpanded for part in parts),
        )


def _place(problem: Problem) -> tuple[str, int, str]:
    origin = problem.origin or Origin("")
    return origin.file, origin.line, problem.message
