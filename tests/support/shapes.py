"""Short ways to write inputs and to look at results."""


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def names(contents):
    assert problems(contents) == []
    return [document.manifest["metadata"]["name"] for document in contents.documents]


def problems(contents):
    return [str(problem) for problem in contents.problems]
