from tests.support.pure import live

NOT_READY = {"conditions": [{"type": "Ready", "status": "False", "reason": "Working"}]}


def named(render):
    assert render.problems == ()
    return {intent.key.name: intent for intent in render.intents}


def shown(render):
    return named(render)["shown"].manifest["data"]["value"]


def only_problem(render):
    (problem,) = render.problems
    assert render.intents == ()
    return problem


def plan(**status):
    return live("backup.example/v1", "Plan", "nightly", status=status)


def awaited(listed):
    return sorted(map(str, listed))
