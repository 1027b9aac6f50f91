"""Plain data into attrs classes, strictly, with errors that name the field."""

from types import NoneType
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import attrs

from apx_ls.errors import BadArgument

T = TypeVar("T")

_EXPECTED = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


class About(NamedTuple):
    """How an argument is offered to a person or an agent."""

    help: str = ""
    flags: tuple[str, ...] = ()
    """Where they are not just `--its-name`."""
    metavar: str | None = None
    positional: bool = False
    """On the command line it has no flag. A `metavar` that ends in `…` takes all the words."""
    is_path: bool = False
    """On the command line it starts from the working folder."""


def about(
    help: str,
    *,
    name: str | None = None,
    flags: tuple[str, ...] = (),
    metavar: str | None = None,
    positional: bool = False,
    is_path: bool = False,
) -> dict[str, Any]:
    """A field's metadata. One that has none is not offered on the command line."""
    described = {"about": About(help, flags, metavar, positional, is_path)}
    return described | ({"name": name} if name else {})


def about_field(field: "attrs.Attribute[Any]") -> About | None:
    return field.metadata.get("about")


def public_name(field: "attrs.Attribute[Any]") -> str:
    """The name that users type, which `metadata={"name": …}` sets where Python's differs."""
    return str(field.metadata.get("name", field.name))


def structure(data: dict[str, Any], shape: type[T]) -> T:
    """Not by cattrs, which turns 5 into "5", and whose import is a tenth of a search's time."""
    made: T = _converted(data, shape, "")
    return made


def _converted(value: Any, kind: Any, path: str) -> Any:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if kind is Any or (value is None and NoneType in inner):
        return value
    if NoneType in inner:
        return _converted(value, inner[0], path)
    if origin is Literal:
        if value not in inner:
            raise BadArgument(path, f"must be one of {', '.join(inner)}")
        return value
    plain = dict if attrs.has(origin) else origin
    found: type = type(value)
    if found is not plain and (plain, found) != (float, int):
        raise BadArgument(path, f"must be {_EXPECTED[plain]}")
    if origin is list:
        return [_converted(item, inner[0], path) for item in value]
    if origin is dict and inner[1] is not Any:
        return {key: _converted(item, inner[1], f"{path}.{key}") for key, item in value.items()}
    return _instance(value, origin, path) if attrs.has(origin) else value


def _instance(given: dict[str, Any], shape: type[Any], path: str) -> Any:
    dot = f"{path}." if path else ""
    fields = {public_name(field): field for field in attrs.fields(shape)}
    # A misspelt key explains a missing one, so it comes first.
    if unknown := given.keys() - fields.keys():
        raise BadArgument(dot + min(unknown)[:80], f"is not known here; use {', '.join(fields)}")
    values = {}
    for name, field in fields.items():
        if name in given:
            values[field.name] = _converted(given[name], field.type, dot + name)
        elif field.default is attrs.NOTHING:
            raise BadArgument(dot + name, "is required", missing=dot + name)
    try:
        return shape(**values)
    except ValueError as error:
        raise BadArgument(path, str(error)) from None
