"""The two decorators, and what they make of a function."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, overload

from psycopg import sql

from pg_rollup.errors import RollupError, from_user_code
from pg_rollup.plpython import body
from pg_rollup.plpython.signature import Signature
from pg_rollup.quoting import Name
from pg_rollup.specs import FunctionSpec, RollupSpec, Spec, names


@dataclass(frozen=True, eq=False)
class Rollup:
    """A rollup's definition. Calling it gives its query, as the decorated function does."""

    python: Callable[[], Any]
    name: Name
    refresh: str
    capture: str
    populate: bool
    lineage: bool
    drop_sealed_columns: Sequence[str] = ()

    def __call__(self) -> Any:
        return self.python()

    def spec(self) -> RollupSpec:
        try:
            query = _sql_of(self())
        except Exception as error:
            raise from_user_code(error, f"rollup {self.name}", _file_of(self.python)) from error
        options = self.refresh, self.capture, self.populate, self.lineage, self.drop_sealed_columns
        return RollupSpec(str(self.name), query, *options)


@dataclass(frozen=True, eq=False)
class Function:
    """A function that the server runs. With plain values a call runs it here, and with columns it is an expression."""

    python: Callable[..., Any]
    name: Name
    immutable: bool

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if any(hasattr(argument, "__clause_element__") for argument in arguments) and not keywords:
            from pg_rollup.sqlalchemy.queries import call as sqlalchemy_call

            return sqlalchemy_call(self.name, Signature.of(self.python).result, arguments)
        if any(hasattr(argument, "resolve_expression") for argument in arguments) and not keywords:
            from pg_rollup.django.queries import call as django_call

            return django_call(self.name, Signature.of(self.python).result, arguments)
        return self.python(*arguments, **keywords)

    def spec(self) -> FunctionSpec:
        try:
            signature = Signature.of(self.python)
            text = body.make(self.python, signature, lambda v: v.python if isinstance(v, Function) else v)
        except RollupError as error:
            raise RollupError(f"function {self.name} cannot be shipped: {error}") from error
        return FunctionSpec(str(self.name), text, signature.arguments, signature.result.sql, self.immutable)


Definition = Rollup | Function

# Every definition that this process has made, in order.
declared: list[Definition] = []


@overload
def rollup(python: Callable[[], Any], /) -> Rollup: ...
@overload
def rollup(
    *,
    name: str | None = ...,
    schema: str | None = ...,
    refresh: str = ...,
    capture: str = ...,
    populate: bool = ...,
    lineage: bool = ...,
    drop_sealed_columns: Sequence[str] = ...,
) -> Callable[[Callable[[], Any]], Rollup]: ...
def rollup(
    python: Callable[[], Any] | None = None,
    /,
    *,
    name: str | None = None,
    schema: str | None = None,
    refresh: str = "eager",
    capture: str = "trigger",
    populate: bool = True,
    lineage: bool = False,
    drop_sealed_columns: Sequence[str] = (),
) -> Rollup | Callable[[Callable[[], Any]], Rollup]:
    """Defines a rollup by a function that returns a SQLAlchemy `Select`, a Django `QuerySet` or SQL text.

    The options are those of `rollup.create`. `name` and `schema` are written as in SQL. A new query may drop a
    column that has sealed values only if `drop_sealed_columns` lists it.
    """

    def decorate(python: Callable[[], Any]) -> Rollup:
        options = refresh, capture, populate, lineage, drop_sealed_columns
        definition = Rollup(python, _name_of(python, name, schema), *options)
        declared.append(definition)
        return definition

    return decorate if python is None else decorate(python)


@overload
def function(python: Callable[..., Any], /) -> Function: ...
@overload
def function(
    *, name: str | None = ..., schema: str | None = ..., immutable: bool = ...
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    python: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    schema: str | None = None,
    immutable: bool = False,
) -> Function | Callable[[Callable[..., Any]], Function]:
    """Ships a function with type annotations to the server, as PL/Python, with the helpers and constants it uses.

    `immutable` promises that the same arguments always give the same result, so a rollup need not store it.
    """

    def decorate(python: Callable[..., Any]) -> Function:
        definition = Function(python, _name_of(python, name, schema), immutable)
        declared.append(definition)
        return definition

    return decorate if python is None else decorate(python)


def specs_of(definitions: Iterable[Definition], default_schema: str | None = None) -> list[Spec]:
    distinct = list(dict.fromkeys(definitions))
    counts = Counter((type(each).__name__.lower(), each.name.within(default_schema)) for each in distinct)
    for (kind, name), count in counts.items():
        if count > 1:
            raise RollupError(f"{kind} {name} is defined {count} times", "Give each definition a name of its own.")
    return [each.spec() for each in distinct]


def functions_named_by(rollups: Iterable[RollupSpec]) -> list[FunctionSpec]:
    """The declared functions that the queries name. Of two with one name, the later one counts."""
    queries = list(rollups)
    latest = {each.name: each for each in declared if isinstance(each, Function)}
    return [each.spec() for name, each in latest.items() if any(names(query, name) for query in queries)]


def _name_of(python: Callable[..., Any], name: str | None, schema: str | None) -> Name:
    if not callable(python):
        raise RollupError(f"the decorator was given {python!r}", "Give options by keyword, as in name='daily'.")
    own = Name(python.__name__) if name is None else Name.parse(name)
    if own.schema and schema:
        raise RollupError(f"the name {own} has a schema already", "Leave out schema=.")
    return own.within(schema and Name.parse(schema).name)


def _file_of(python: Callable[..., Any]) -> str | None:
    return getattr(sys.modules.get(python.__module__), "__file__", None)


def _sql_of(query: Any) -> str:
    if isinstance(query, str):
        # Path.read_text() keeps a file's byte order mark.
        return query.removeprefix("\ufeff")
    if isinstance(query, sql.Composable):
        return query.as_string()
    if hasattr(query, "compile") or hasattr(query, "__clause_element__"):
        from pg_rollup.sqlalchemy.queries import sql_of_select

        return sql_of_select(query)
    if hasattr(query, "get_queryset") or hasattr(query, "query"):
        from pg_rollup.django.queries import sql_of_queryset

        return sql_of_queryset(query.all())
    raise RollupError(
        f"the function returned {type(query).__name__}", "Return a SQLAlchemy Select, a Django QuerySet or SQL text."
    )
