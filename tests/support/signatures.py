"""A package's public functions, classes and members, with their parameters, as plain data."""

import inspect
import pkgutil
from importlib import import_module

import click


def parameters(value):
    """`name` by position, `*name` by keyword only, and `=` after one that may be left out."""
    if isinstance(value, click.Command) or not callable(value):
        return None
    try:
        found = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    marks = {"KEYWORD_ONLY": "*", "VAR_POSITIONAL": "...", "VAR_KEYWORD": "**"}
    return [
        marks.get(each.kind.name, "") + each.name + "=" * (each.default is not each.empty)
        for each in found
    ]


def public_names(package):
    """How `released.txt` is made, from a checkout of a release: a line for each name."""
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if found.name.endswith("__main__"):
            continue
        for name, value in vars(import_module(found.name)).items():
            defined = value.callback if isinstance(value, click.Command) else value
            if name[0] == "_" or getattr(defined, "__module__", None) != found.name:
                continue
            if callable(value):
                yield _line(found.name, name, value)
            if inspect.isclass(value):
                for member in (each for each in vars(value) if each[0] != "_"):
                    yield _line(found.name, f"{name}.{member}", getattr(value, member))


def _line(module, name, value):
    listed = parameters(value)
    return f"{module}:{name}" + ("" if listed is None else f"({', '.join(listed)})")
