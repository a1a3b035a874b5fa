"""Gives each object of a desired state its wave or its hook, and the whole a digest."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from driftmend.core.objects.identity import Key
from driftmend.core.objects.paths import dotted
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.hooks import (
    ON_DELETION,
    AnnotationError,
    Occasion,
    Phase,
    Stage,
    has_generated_name,
    has_order,
    hook_of,
    is_test,
    wave_of,
)
from driftmend.core.render.intent import Document, Intent, Render, canonical

_LONGEST_PREFIX = 55
"""With its suffix, a Job's name must fit into a label."""


def staged(
    made: Sequence[tuple[Document, Intent]], namespace: str, occasion: Occasion | None
) -> Render:
    """`made` are the documents, each with what became of it. Test hooks are left out."""
    if not any(has_order(document.manifest) for document, _ in made):
        return Render(tuple(intent for _, intent in made))
    made = [(document, intent) for document, intent in made if not is_test(document.manifest)]
    change = digest_of((document for document, _ in made), namespace)[:16]
    intents, problems, namesakes = [], [], Counter[Key]()
    for document, intent in made:
        try:
            hook, wave = hook_of(document.manifest, occasion), wave_of(document.manifest)
        except AnnotationError as error:
            origin, message = document.origin.at(error.path), f"{dotted(error.path)} {error}"
            problems.append(Problem(Reason.INVALID_MANIFEST, f"{intent.key}: {message}", origin))
            continue
        if hook and has_generated_name(document.manifest):
            namesakes[intent.key] += 1
            intent = _named(intent, f"{change}/{namesakes[intent.key]}")
        stage = None if wave is None else Stage(wave=wave)
        intents.append(replace(intent, hook=hook, stage=stage))
    intents = _without_twins(intents)
    is_ordered = any(i.hook or (i.stage or Stage()) != Stage() for i in intents)
    return Render(tuple(intents), tuple(problems), change=change if is_ordered else "")


def digest_of(documents: Iterable[Document], namespace: str) -> str:
    """File names and our labels and annotations do not count, so a move runs no hook."""
    parts = sorted(hashlib.sha256(canonical(each.manifest)).digest() for each in documents)
    return hashlib.sha256(b"".join([*parts, namespace.encode()])).hexdigest()


def for_deletion(render: Render) -> Render:
    """Its delete hooks alone."""
    intents = (
        replace(intent, hook=replace(intent.hook, phases=phases))
        for intent in render.intents
        if intent.hook and (phases := tuple(p for p in intent.hook.phases if p in ON_DELETION))
    )
    return Render(tuple(intents), render.problems, change="deletion", is_deletion=True)


def _named(intent: Intent, seed: str) -> Intent:
    """The server would choose a name that a restart could not find again."""
    manifest = intent.manifest
    name = intent.key.name[:_LONGEST_PREFIX] + hashlib.sha256(seed.encode()).hexdigest()[:8]
    manifest["metadata"]["name"] = name
    return replace(intent, key=intent.key._replace(name=name), body=canonical(manifest))


def _without_twins(intents: list[Intent]) -> list[Intent]:
    """Charts repeat an object as a hook, so that it is there for a Job. It just comes earlier."""
    ordinary = {intent.key for intent in intents if not intent.hook}
    twins = {i.key: i.hook for i in intents if i.hook and i.hook.is_helms and i.key in ordinary}
    early = {
        key: hook.stage(Phase.PRE, key.name)
        for key, hook in twins.items()
        if Phase.PRE in hook.phases
    }
    return [
        replace(intent, stage=early[intent.key]) if intent.key in early else intent
        for intent in intents
        if not (intent.hook and intent.key in twins)
    ]
