"""JSON values into dataclasses, strictly, with errors that name the field."""

from collections.abc import Callable
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from functools import cache
from types import NoneType
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
)

from apx_ls.errors import BadArgument

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")

_SCALARS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_CONTAINERS: dict[Any, str] = {list: "a list", dict: "an object"}
_EXPECTED = _SCALARS | _CONTAINERS


class About(NamedTuple):
    """How an argument is checked, and offered to a person or an agent."""

    help: str = ""
    """Without it, the argument is not offered on the command line."""
    check: Callable[[Any], str | None] | None = None
    """Says what is wrong with a value, if anything. It never gets None."""
    name: str | None = None
    """In JSON, where Python's differs."""
    flags: tuple[str, ...] = ()
    """Where they are not just `--its-name`."""
    metavar: str | None = None
    positional: bool = False
    """On the command line it has no flag. A `metavar` that ends in `…` takes all the words."""
    is_path: bool = False
    """On the command line it starts from the working folder."""


@dataclass_transform(kw_only_default=True, eq_default=False, frozen_default=True)
def light_dataclass(shape: type[T]) -> type[T]:
    """A dataclass with only `__init__`, since each generated method slows every start.

    It compares by identity, and only the type checker holds it frozen.
    """
    shape.__doc__ = shape.__doc__ or shape.__name__  # Else one is made from its signature.
    return dataclass(kw_only=True, eq=False, repr=False)(shape)


def argument(help: str = "", *, default: Any = MISSING, **rest: Any) -> Any:
    """A dataclass field. `rest` are fields of `About`."""
    return field(default=default, metadata={"about": About(help, **rest)})


def about(declared: Field[Any]) -> About:
    return declared.metadata.get("about") or About()


def fields_of(shape: Any) -> dict[str, Field[Any]]:
    """By the names that users type."""
    return {about(each).name or each.name: each for each in fields(shape)}


def is_required(declared: Field[Any]) -> bool:
    return declared.default is MISSING and declared.default_factory is MISSING


def value_type(declared: Field[Any]) -> Any:
    """`X` for `X | None`."""
    inner = get_args(declared.type)
    return inner[0] if NoneType in inner else declared.type


def structure(data: Any, shape: type[T], path: str = "") -> T:
    """`path` goes before a field's name in an error."""
    try:
        # Importing cattrs takes longer than a search, and most input leaves it nothing to do.
        if is_dataclass(shape) and _needs_no_conversion(data, known := fields_of(shape)):
            return _validated(shape(**{known[name].name: value for name, value in data.items()}))
        return _converter().structure(data, shape)
    except (ValueError, ExceptionGroup) as error:
        raise _located(error, path) from None


class _Invalid(ValueError):
    """Its arguments are a problem, and the field that has it if cattrs cannot know that."""


def _needs_no_conversion(data: Any, known: dict[str, Field[Any]]) -> bool:
    def fits(value: Any, kind: Any) -> bool:
        if get_origin(kind) is list and type(value) is list:
            return all(fits(item, get_args(kind)[0]) for item in value)
        return _is_scalar(kind) and not _mismatch(value, kind)

    return (
        type(data) is dict
        and all(name in known and fits(data[name], value_type(known[name])) for name in data)
        and all(name in data for name in known if is_required(known[name]))
    )


def _is_scalar(kind: Any) -> bool:
    return kind in _SCALARS or get_origin(kind) is Literal


def _mismatch(value: Any, kind: Any) -> str | None:
    if get_origin(kind) is Literal:
        return None if value in get_args(kind) else f"must be one of {', '.join(get_args(kind))}"
    plain: Any = dict if is_dataclass(kind) else get_origin(kind) or kind
    fits = type(value) is plain or (plain is float and type(value) is int)
    return None if fits else f"must be {_EXPECTED[plain]}"


def _validated(made: T) -> T:
    for name, declared in fields_of(made).items():
        check, value = about(declared).check, getattr(made, declared.name)
        if check and value is not None and (problem := check(value)):
            raise _Invalid(problem, name)
    return made


@cache
def _converter() -> "Converter":
    from cattrs import Converter, cols, gen

    converter = Converter(forbid_extra_keys=True)

    def typed(value: Any, kind: Any) -> Any:
        """By itself, cattrs would turn 5 into "5", and "ab" into ["a", "b"]."""
        if problem := _mismatch(value, kind):
            raise _Invalid(problem)
        return value

    def for_class(shape: Any) -> Callable[[Any, Any], Any]:
        names: Any = {it.name: gen.override(rename=name) for name, it in fields_of(shape).items()}
        make = gen.make_dict_structure_fn(shape, converter, **names)
        return lambda value, _: _validated(make(typed(value, shape), shape))

    def for_container(kind: Any) -> Callable[[Any, Any], Any]:
        is_list = get_origin(kind) is list
        factory: Any = cols.list_structure_factory if is_list else cols.mapping_structure_factory
        make = factory(kind, converter)
        return lambda value, _: make(typed(value, kind), kind)

    for scalar in _SCALARS:
        converter.register_structure_hook(scalar, typed)
    converter.register_structure_hook_func(_is_scalar, typed)
    converter.register_structure_hook_factory(is_dataclass, for_class)
    converter.register_structure_hook_factory(
        lambda kind: get_origin(kind) in _CONTAINERS, for_container
    )
    return converter


def _located(error: Exception, path: str) -> BadArgument:
    """The first of cattrs's nested errors, under the dotted name of its field."""
    from cattrs import ForbiddenExtraKeysError
    from cattrs.errors import ClassValidationError, IterableValidationError

    def below(name: str) -> str:
        return f"{path}.{name}" if path else name

    if isinstance(error, ClassValidationError):
        known = fields_of(error.cl)
        # A misspelt key explains a missing one, so it comes first.
        for unknown in (it for it in error.exceptions if isinstance(it, ForbiddenExtraKeysError)):
            problem = f"is not known here; use {', '.join(known)}"
            return BadArgument(below(min(unknown.extra_fields)[:80]), problem)
        cause, note = error.group_exceptions()[0][0]
        name = below(next(name for name in known if known[name].name == note.name))
        if isinstance(cause, KeyError):
            return BadArgument(name, "is required", missing=name)
        return _located(cause, name)
    if isinstance(error, IterableValidationError):
        cause, item = error.group_exceptions()[0][0]
        return _located(cause, below(item.index) if isinstance(item.index, str) else path)
    problem, *named = error.args
    return BadArgument(below(*named) if named else path, problem)
