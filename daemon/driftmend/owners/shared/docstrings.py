"""Reads the docstrings of fields, with one parse for each file.

pydantic's `use_attribute_docstrings` searches and tokenizes anew for each class, which every
command would wait for.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def field_docstrings(model: type) -> dict[str, str]:
    """Of a class at the top of its module, without the fields that it inherits."""
    return _classes_in(model.__module__)[model.__qualname__]


@cache
def _classes_in(module: str) -> dict[str, dict[str, str]]:
    body = ast.parse(inspect.getsource(sys.modules[module])).body
    return {each.name: _fields_of(each) for each in body if isinstance(each, ast.ClassDef)}


def _fields_of(definition: ast.ClassDef) -> dict[str, str]:
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
    return found
