"""Fills in an ApplicationSet's templates: its own `{{name}}`, or Go's, which the real helm runs."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path
from driftmend.core.render.secrets import leaves
from driftmend.source.charts.helm import Helm, HelmError, Release, in_brief
from driftmend.source.errors import Refusal
from driftmend.source.kept import Kept
from driftmend.translate.resource import Resource

_PLAIN = re.compile(r"\{\{([^{}]*)\}\}")
# (?>(...)*), because (...)*+ can match too much before Python 3.11.5, and Debian 12 has 3.11.2.
_ACTION = re.compile(r"""\{\{(?>(?:"(?>(?:[^"\\]|\\.)*)"|`[^`]*+`|[^"`{}]|\}(?!\}))*)\}\}""")
_OWN_FUNCTION = re.compile(r""""(?>(?:[^"\\]|\\.)*)"|`[^`]*+`|(?<![\w.$])(normalize)\b""")
_PLACE = re.compile(r"set/templates/_(\d+):[\d:]+\)?:? *")
_MISSING = "<no value>"
_FILES = {
    "Chart.yaml": b"{apiVersion: v2, name: set, version: 0.0.0}",
    "templates/_normalize": b"""{{ define "normalize" -}}
{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}""",
    "templates/results.yaml": b"""\
{{- $results := list }}
{{- range $job := .Values.jobs }}
{{- $texts := list }}
{{- range $job.templates }}{{ $texts = append $texts (include . $job.parameters) }}{{ end }}
{{- $results = append $results $texts }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: results}
data: {results: {{ toJson $results | toJson }}}
""",
}


@dataclass(frozen=True, slots=True)
class Templates:
    applications: Resource
    """The ApplicationSet."""
    runs: Kept | None

    @property
    def are_go(self) -> bool:
        return bool(self.applications.spec.get("goTemplate"))

    async def filled(self, at: Path, jobs: Sequence[tuple[Any, Json]]) -> list[Any]:
        """Each value, with its parameters in all its strings and keys. `at` is their field."""
        if not self.are_go:
            return [_mapped(value, partial(_plain, its)) for value, its in jobs]
        wanted = [_templates_in(value) for value, _ in jobs]
        results = await self._run(at, wanted, [its for _, its in jobs]) if any(wanted) else wanted
        filled = []
        for (value, _), texts, found in zip(jobs, wanted, results, strict=True):
            self._check(at, texts, found)
            filled.append(_mapped(value, partial(_result, dict(zip(texts, found, strict=True)))))
        return filled

    async def _run(
        self, at: Path, wanted: list[list[str]], parameters: list[Json]
    ) -> list[list[str]]:
        texts = list(dict.fromkeys(text for each in wanted for text in each))
        names = {text: f"templates/_{number}" for number, text in enumerate(texts)}
        files = _FILES | {name: _for_helm(text).encode() for text, name in names.items()}
        jobs = [
            {"templates": [f"set/{names[text]}" for text in each], "parameters": its}
            for each, its in zip(wanted, parameters, strict=True)
        ]
        try:
            helm = await asyncio.to_thread(Helm, files, self.runs)
            (document,) = await helm.template(Release("set", "default", {"jobs": jobs}))
        except (HelmError, Refusal) as error:
            before, *rest = _PLACE.split(str(error))
            text = texts[int(rest[-2])] if rest else ""
            raise self._refusal(at, text, f": {in_brief(rest[-1] if rest else before)}") from None
        results: list[list[str]] = orjson.loads(document.manifest["data"]["results"])
        return results

    def _check(self, at: Path, texts: list[str], results: list[str]) -> None:
        if "missingkey=error" in self.applications.spec.get("goTemplateOptions", ()):
            for text, result in zip(texts, results, strict=True):
                if _MISSING in result:
                    raise self._refusal(at, text, "uses a parameter that a generator does not give")

    def _refusal(self, at: Path, text: str, fault: str) -> Exception:
        return self.applications.refusal(
            _path_of(text, self.applications.raw(*at), at) or at, fault
        )


def _plain(parameters: Json, text: str) -> str:
    """A name that is no parameter stays, as it may be meant for a chart."""
    return _PLAIN.sub(lambda found: str(parameters.get(found[1].strip(), found[0])), text)


def _result(results: dict[str, str], text: str) -> str:
    return results.get(text, text)


def _for_helm(text: str) -> str:
    """Argo CD has one common function that helm lacks."""

    def call(found: re.Match[str]) -> str:
        return 'include "normalize"' if found[1] else found[0]

    return _ACTION.sub(lambda action: _OWN_FUNCTION.sub(call, action[0]), text)


def _templates_in(value: Any) -> list[str]:
    found: dict[str, str] = {}
    _mapped(value, lambda text: found.setdefault(text, text) if "{{" in text else text)
    return list(found)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(name): _mapped(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _path_of(text: str, value: Any, at: Path) -> Path | None:
    return next(((*at, *path) for path, leaf in leaves(value) if leaf == text), None)
