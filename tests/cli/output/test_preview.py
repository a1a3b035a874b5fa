"""Reports are readable, small enough, and proof against the text in them."""

import json

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from driftmend.cli.output.preview.json import as_json
from driftmend.cli.output.preview.markdown import as_markdown
from driftmend.cli.output.preview.text import as_text
from driftmend.core.diff.changes import Change, object_changes
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.preview import Branch, Preview
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent
from driftmend.core.render.policy import Violation
from tests.support import manifests as m

PIECES = ["`", "```", "~~~", "\n", "\r", "</details>", "<img src=x>", "@acme/all", "|", "[a](b)"]
PIECES += ["\x1b[2J", "\x9b", "\x7f", "\u202e", "\u2028", "# ", " ", "é", "x"]


def step(op: Op, manifest: dict, *changes: Change) -> Step:
    return Step(op, Key.of(manifest), Intent.of(manifest), changes=changes)


def branch(owner: dict, *steps: Step, below: tuple[Branch, ...] = (), **more: tuple) -> Branch:
    owner["metadata"]["uid"] = "1"
    plan = Plan(Owner.of(owner), steps, **more)
    return Branch(plan, Gated(steps, (), ()), {each.plan.owner.key: each for each in below})


def of(*steps: Step, warnings: tuple[str, ...] = (), **more: tuple) -> Preview:
    root = branch(m.gitsync("default", "/repo"), *steps, **more)
    return Preview((root,), warnings=warnings, source="the working directory")


def test_text_is_a_tree_with_values_line_diffs_and_cautions() -> None:
    image = Change("spec.template.spec.containers[name=app].image", "web:1", "web:2")
    web = branch(m.module("web", "shop"), step(Op.UPDATE, m.deployment("web", "shop"), image))
    page = Change("data.page", "a\nb\nc\nd\ne\n", "a\nb\nc\nd\nE\n")
    preview = of(
        step(Op.SAME, m.configmap("idle", "shop")),
        step(Op.UPDATE, m.secret("login", "shop"), Change("data.key", "[secret]", "[secret]")),
        step(Op.DELETE, m.configmap("old", "shop")),
        step(Op.UPDATE, m.configmap("site", "shop"), page),
        step(Op.SAME, m.module("web", "shop")),
        below=(web,),
    )
    assert click.unstyle(as_text(preview)).splitlines() == [
        "Preview of the working directory",
        "",
        "    GitSync driftmend-system/default",
        "~   ├─ Secret shop/login  update",
        "    │      data.key: [secret] changes",
        "-   ├─ ConfigMap shop/old  delete",
        "~   ├─ ConfigMap shop/site  update",
        "    │      data.page:",
        "    │          ...",
        "    │          c",
        "    │          d",
        "    │        - e",
        "    │        + E",
        "    └─ Module shop/web",
        "~      └─ Deployment shop/web  update, restarts pods",
        '              spec.template.spec.containers[name=app].image: "web:1" -> "web:2"',
        "",
        "warning: ConfigMap shop/old will be deleted",
        "",
        "3 to update, 1 to delete, 2 unchanged. Pods restart in 1 workload.",
    ]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_users_text_stays_text(text: str) -> None:
    def saying(text: str) -> Preview:
        changes = Change(text, text, [text]), Change("data.page", f"a\n{text}\nb", {text: text})
        return of(
            step(Op.REPLACE, m.configmap(text, "shop"), *changes),
            warnings=(text,),
            problems=(Problem(Reason.APPLY_FAILED, text),),
            violations=(Violation(text, False, None, text),),
        )

    def outside_fences(preview: Preview) -> list[tuple[str, str]]:
        tokens = MarkdownIt().enable("table").parse(as_markdown(preview))
        return [(token.type, "" if token.type == "fence" else token.content) for token in tokens]

    preview = saying(text)
    assert outside_fences(preview) == outside_fences(saying("harmless"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NO_COLOR", "1")
        for report in (as_text, as_markdown, as_json):
            assert report(preview).replace("\n", "").isprintable()
    assert json.loads(as_json(preview))["steps"][0]["name"] == text


@pytest.mark.parametrize(
    ("objects", "lines", "width"), [(3000, 1, 9), (1, 5000, 50), (80, 3, 3000)]
)
@pytest.mark.parametrize("sign", ["`", "\U0001f600"])
def test_markdown_fits_a_comment_and_says_what_it_left_out(
    objects: int, lines: int, width: int, sign: str
) -> None:
    text = sign * width
    page = Change("data.page", None, f"{text}\n" * lines)
    messages = [f"{number}{text}" for number in range(objects)]
    markdown = as_markdown(
        of(
            *(step(Op.REPLACE, m.configmap(name, "shop"), page) for name in messages),
            warnings=tuple(messages),
            problems=tuple(Problem(Reason.APPLY_FAILED, message) for message in messages),
            violations=tuple(Violation("p", False, None, message) for message in messages),
        )
    )
    assert len(markdown.encode()) < 65_536
    assert f"{objects} to replace" in markdown
    assert "Left out for size" in markdown
    assert markdown.count("<details>") == markdown.count("</details>")


def test_a_password_in_a_repository_address_is_not_shown() -> None:
    urls = ("https://me:hunter2@git.example/a", "https://git.example/b")
    (change,) = object_changes(*(m.gitsync("apps", url) for url in urls))
    preview = of(step(Op.UPDATE, m.gitsync("apps", "/repo"), change))
    for report in (as_text, as_markdown, as_json):
        assert "git.example/b" in report(preview)
        assert "hunter2" not in report(preview)


def test_advice_about_unchanged_objects_is_one_line_but_for_json() -> None:
    idle = [step(Op.SAME, m.deployment(f"idle-{number}", "shop")) for number in range(30)]
    every = (*idle, step(Op.UPDATE, m.deployment("web", "shop")))
    preview = of(*every, violations=tuple(Violation("limits", False, s.key, "set") for s in every))
    for report in (as_text, as_markdown):
        assert "Deployment shop/web: advisory policy limits: set" in report(preview)
        assert "30 advisory findings on unchanged objects (limits)" in report(preview)
        assert "idle" not in report(preview)
    assert len(json.loads(as_json(preview))["violations"]) == 31
