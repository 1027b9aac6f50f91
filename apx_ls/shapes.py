"""Plain data into attrs classes, strictly, with errors that name the field."""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import attrs
import cattrs
from cattrs.errors import (
    ClassValidationError,
    ForbiddenExtraKeysError,
    IterableValidationError,
)
from cattrs.gen import make_dict_structure_fn, override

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
    try:
        return _converter().structure(data, shape)
    except (ClassValidationError, IterableValidationError) as error:
        raise _first_problem(error, "") from None


def _expect(value: Any, kind: type) -> Any:
    # cattrs would turn 5 into "5" and "false" into True.
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise ValueError(f"must be {_EXPECTED[kind]}")
    return value


def _one_of(value: Any, literal: Any) -> Any:
    if value not in get_args(literal):
        raise ValueError(f"must be one of {', '.join(get_args(literal))}")
    return value


def _made_from(origin: object) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) is origin


@cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter(forbid_extra_keys=True)
    for kind in (str, int, float, bool):
        converter.register_structure_hook(kind, _expect)
    converter.register_structure_hook_func(_made_from(Literal), _one_of)

    def list_hook(kind: Any) -> Any:
        inner = converter.get_structure_hook(get_args(kind)[0])
        return lambda value, _: [inner(item, get_args(kind)[0]) for item in _expect(value, list)]

    def class_hook(shape: Any) -> Any:
        names: dict[str, Any] = {
            field.name: override(rename=public_name(field)) for field in attrs.fields(shape)
        }
        inner = make_dict_structure_fn(shape, converter, **names)
        return lambda value, _: inner(_expect(value, dict), shape)

    converter.register_structure_hook_factory(_made_from(list), list_hook)
    converter.register_structure_hook_factory(attrs.has, class_hook)
    converter.register_structure_hook_func(
        lambda kind: kind == dict[str, Any], lambda value, _: _expect(value, dict)
    )
    return converter


def _first_problem(error: BaseException, path: str) -> BadArgument:
    dot = f"{path}." if path else ""
    if isinstance(error, ClassValidationError):
        of_fields, others = error.group_exceptions()
        # A misspelt key explains a missing one, so it comes first.
        if others:
            return _first_problem(others[0], path)
        cause, note = of_fields[0]
        return _first_problem(cause, dot + public_name(attrs.fields_dict(error.cl)[note.name]))
    if isinstance(error, IterableValidationError):
        return _first_problem(error.exceptions[0], path)
    if isinstance(error, ForbiddenExtraKeysError):
        known = ", ".join(map(public_name, attrs.fields(error.cl)))
        return BadArgument(dot + min(error.extra_fields)[:80], f"is not known here; use {known}")
    if isinstance(error, BadArgument):
        return error
    if isinstance(error, KeyError):
        return BadArgument(path, "is required", missing=path)
    return BadArgument(path, str(error) if isinstance(error, ValueError) else "has the wrong type")
