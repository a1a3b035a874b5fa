"""Which render a Chart enforces. The daemon and a preview both ask `Renders.choose`.

A chart is rendered once for each digest of its inputs. Whatever keeps a new render from being made
or applied, the last one stays in force.
"""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from driftmend.core.cron import ScheduleError
from driftmend.core.objects.annotations import pending_trigger
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import ADOPT
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.hooks import Occasion
from driftmend.core.render.intent import canonical
from driftmend.core.status.status import stored_faults
from driftmend.kube.client import Client
from driftmend.kube.errors import ApiError, tolerating
from driftmend.owners.chart.errors import ChartError, invalid
from driftmend.owners.chart.release import HelmRelease, find_release, retire
from driftmend.owners.chart.renew import NewRender, Terms
from driftmend.owners.chart.source import Artifact, ChartSource
from driftmend.owners.chart.spec import faults_of, release_of, spec_of
from driftmend.owners.chart.stored import Stored, load, save
from driftmend.owners.chart.values import Values, read_values
from driftmend.owners.shared.windows import closed_window, windows_of

_RETRIES = 5
"""After a failed fetch. Then the schedule decides."""
_SHARED_FOR = 2
"""Seconds for which Charts that check the cluster's APIs on one schedule share an answer."""


@dataclass(slots=True)
class Choice:
    enforced: Stored | None = None
    problems: list[Problem] = field(default_factory=list)
    fetch_error: Problem | None = None
    waiting: tuple[Stored, Problem] | None = None
    opens_at: datetime | None = None


class _Fetch(NamedTuple):
    source: str
    artifact: Artifact | None
    """The newest that is known, from this fetch or from an earlier one."""
    error: Problem | None = None
    asked: tuple[int, str | None] = (0, None)
    """The Chart's generation and its pending trigger at the time."""


class Renders:
    """One Chart's."""

    def __init__(self) -> None:
        self._stored: Stored | None = None
        self._is_loaded = False
        self._fetch: _Fetch | None = None
        self._retries_left = 0
        self._made: dict[object, Stored | ChartError] = {}
        """What is not stored: a failure, or a render that is only compared."""
        self._release: tuple[object, HelmRelease | None] | None = None
        self._checks_cluster = True

    async def stored(self, keeper: Client, chart: Owner) -> Stored | None:
        if not self._is_loaded:
            found = await load(keeper, chart)
            if not self._is_loaded:  # a fetch beside the reconcile may ask too
                self._stored, self._is_loaded = found, True
        return self._stored

    def do_without_stored(self) -> None:
        self._is_loaded = True

    async def fetch(self, source: ChartSource, keeper: Client, *, is_retry: bool = False) -> _Fetch:
        """Asks the source for the newest that the spec allows. The next choice acts on it."""
        chart, known, error = source.chart, None, None
        settings = spec_of(chart).source
        try:
            _check(chart)
            await self.stored(keeper, chart)
            known = self._known(settings)
            known = await source.resolve(known)
        except ChartError as failure:
            error = failure.problem
            self._retries_left = self._retries_left - 1 if is_retry else _RETRIES
        self._fetch = _Fetch(settings, known, error, (chart.generation, pending_trigger(chart)))
        self._checks_cluster = True
        return self._fetch

    def retry(self, chart: Owner) -> bool:
        """Drops what has failed. True if the last fetch is worth repeating."""
        is_triggered = pending_trigger(chart) is not None
        for slot, made in list(self._made.items()):
            if isinstance(made, ChartError) and (is_triggered or not made.lasts):
                del self._made[slot]
        if self._release and self._release[1]:
            self._release = None
        fetch = self._fetch
        return bool(fetch and fetch.error and (self._retries_left > 0 or not fetch.artifact))

    async def choose(self, terms: Terms) -> Choice:
        choice = Choice()
        try:
            choice.enforced = await self.stored(terms.keeper, terms.chart)
            _check(terms.chart)
            if artifact := await self._allowed(terms, choice):
                await self._bring_up_to(terms, artifact, choice)
        except ChartError as error:
            choice.problems.append(error.problem)
        return choice

    async def retire(self, keeper: Client, reader: Client, chart: Owner) -> None:
        """Deletes the records of the Helm release that it has adopted, if any are left."""
        if (stored := self._stored) and stored.release_in and stored.inputs:
            await retire(reader, *release_of(chart), stored.release_in)
            await self._save(keeper, chart, replace(stored, release_in=""))

    async def _allowed(self, terms: Terms, choice: Choice) -> Artifact | None:
        """The newest chart, or the one in force while a window is closed."""
        chart, stored, fetch = terms.chart, self._stored, await self._last_fetch(terms)
        choice.fetch_error, newest = fetch.error, fetch.artifact
        try:
            windows = windows_of(chart, terms.timezone)
        except ScheduleError as error:
            raise invalid(str(error)) from None
        if newest is None or (stored and stored.artifact.digest == newest.digest):
            return newest
        what = f"version {newest.version}" if spec_of(chart).chart else "a change to the chart"
        if (wait := closed_window(chart, what, windows, terms.now)) is None:
            return newest
        choice.opens_at = windows.opens_at(terms.now)
        try:
            values = await read_values(chart, terms.source.surroundings)
            choice.waiting = (
                await self._rendered(replace(terms, stores=False), newest, values),
                wait,
            )
        except ChartError as error:
            choice.problems += (error.problem, wait)
        return stored.artifact if stored and stored.artifact.source == newest.source else None

    async def _bring_up_to(self, terms: Terms, artifact: Artifact, choice: Choice) -> None:
        chart, stored = terms.chart, self._stored
        values = await read_values(chart, terms.source.surroundings)
        release = await self._live_release(terms)
        if stored and not stored.inputs and terms.stores and not _was_tried(chart, stored):
            fresh = stored
        elif stored and stored.inputs == _inputs(terms, artifact, values) and not release:
            fresh = await self._for_this_cluster(terms, replace(stored, artifact=artifact), values)
        else:
            # It may need the APIs or the Secrets of what it waits for. And one commit often changes
            # both, so it asks again after the render.
            wait = terms.dependency()
            if not wait:
                inherited = None if stored else await _inherited(terms, artifact, values)
                fresh = inherited or await self._rendered(terms, artifact, values)
            if wait := wait or terms.dependency():
                choice.problems.append(wait)
                return
        if terms.stores and fresh != stored:
            await self._save(terms.keeper, chart, fresh)
        choice.enforced = fresh
        if not fresh.inputs:
            message = "the release is adopted as it is, and then upgraded"
            choice.problems.append(Problem(Reason.DEPENDENCY_NOT_READY, message))

    async def _last_fetch(self, terms: Terms) -> _Fetch:
        """Only a new source or a trigger waits for a fetch. A restart does not."""
        chart, fetch = terms.chart, self._fetch
        settings, trigger = spec_of(chart).source, pending_trigger(chart)
        if fetch is None and (known := self._known(settings)):
            fetch = _Fetch(settings, known)
        is_current = fetch and fetch.source == settings and trigger in (None, fetch.asked[1])
        if fetch and is_current and not (fetch.error and fetch.asked[0] != chart.generation):
            return fetch
        return await self.fetch(terms.source, terms.keeper)

    def _known(self, settings: str) -> Artifact | None:
        found = (self._fetch and self._fetch.artifact, self._stored and self._stored.artifact)
        return next((each for each in found if each and each.source == settings), None)

    async def _live_release(self, terms: Terms) -> HelmRelease | None:
        """That of its name, until the first install or adoption."""
        chart, stored = terms.chart, self._stored
        is_lost = stored is None and chart.status.get("occasion") == Occasion.ADOPTION
        if (chart.status.get("revision") and not is_lost) or (stored and stored.release_in):
            return None
        name, namespace = release_of(chart)
        adopts = chart.annotation(ADOPT) == "true"
        if self._release is None or self._release[0] != (name, namespace, adopts):
            more = (chart.key.namespace, "") if adopts else ()
            try:
                found = await find_release(terms.reader, name, namespace, to_adopt=more)
            except ApiError as error:
                message = f"cannot look for a Helm release: {error}"
                raise ChartError(Problem(Reason.APPLY_FAILED, message)) from None
            self._release = (name, namespace, adopts), found
        if self._release[1] and not adopts:
            remedy = f'to take it over, annotate {chart.key} with {ADOPT}: "true"'
            message = f"the Helm release {namespace}/{name} exists"
            raise ChartError(Problem(Reason.OWNED_BY_OTHER, message, remedy=remedy))
        return self._release[1]

    async def _rendered(self, terms: Terms, artifact: Artifact, values: Values) -> Stored:
        inputs, release = _inputs(terms, artifact, values), await self._live_release(terms)
        render = NewRender(terms, self._stored, artifact, values, inputs)
        slot = (inputs, terms.stores, release is None)
        return await self._once(terms, slot, lambda: render.anew(release))

    async def _for_this_cluster(self, terms: Terms, stored: Stored, values: Values) -> Stored:
        """Its render, now that the cluster may have another version or other APIs."""
        is_applied = terms.chart.status.get("revision") == stored.revision
        if not (self._checks_cluster and stored.watched and is_applied):
            return stored
        answers = (await terms.capabilities.read(_SHARED_FOR)).digest(stored.watched)
        if answers in (None, stored.answers):
            self._checks_cluster = False
            return stored
        render = NewRender(terms, stored, stored.artifact, values, stored.inputs)
        return await self._once(
            terms, (stored.inputs, terms.stores, answers), render.for_other_apis
        )

    async def _once(
        self, terms: Terms, slot: object, make: Callable[[], Awaitable[Stored]]
    ) -> Stored:
        if (made := self._made.pop(slot, None)) is None:
            try:
                async with terms.turn:
                    made = await make()
            except ChartError as error:
                made = ChartError(error.problem, lasts=error.lasts)  # without its frames
        # One in force, and one that waits.
        self._made = dict([*self._made.items(), (slot, made)][-2:])
        if isinstance(made, ChartError):
            raise ChartError(made.problem)
        return made

    async def _save(self, keeper: Client, chart: Owner, stored: Stored) -> None:
        self._is_loaded = False  # if no answer comes, only the cluster knows what is stored
        await save(keeper, chart, stored)
        self._stored, self._is_loaded, self._release = stored, True, None
        self._made = {slot: made for slot, made in self._made.items() if made is not stored}


def _check(chart: Owner) -> None:
    if faults := faults_of(chart):
        raise invalid("; ".join(text for _, text in faults))


def _inputs(terms: Terms, artifact: Artifact, values: Values) -> str:
    chart, spec = terms.chart, spec_of(terms.chart)
    patches = [patch.model_dump(exclude_none=True) for patch in spec.patches or ()]
    parts: list[object] = [artifact.digest, values.digest, patches, spec.crds, release_of(chart)]
    parts += [spec.kustomize.given()] if spec.kustomize else []
    return hashlib.sha256(canonical(parts)).hexdigest()


async def _inherited(terms: Terms, artifact: Artifact, values: Values) -> Stored | None:
    """A twin's render. With other inputs it is adopted first, as a Helm release is."""
    for twin in terms.twins.of(terms.chart) if not terms.chart.status.get("revision") else ():
        with tolerating(403):
            if theirs := await load(terms.keeper, twin):
                theirs = replace(theirs, occasion=Occasion.ADOPTION)
                if theirs.inputs == _inputs(terms, artifact, values):
                    return replace(theirs, artifact=artifact)
                return replace(theirs, inputs="") if terms.stores else None
    return None


def _was_tried(chart: Owner, adopted: Stored) -> bool:
    """An old manifest that the server no longer takes must not keep the upgrade from running."""
    if chart.status.get("revision") == adopted.revision:
        return True
    return chart.status.get("enforcedRevision") == adopted.revision and bool(stored_faults(chart))
