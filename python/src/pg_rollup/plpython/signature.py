"""The SQL types that a function's annotations stand for, and how their values cross."""

import datetime
import decimal
import inspect
import types
import typing
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from pg_rollup.errors import RollupError


@dataclass(frozen=True)
class SqlType:
    sql: str
    sqlalchemy: str
    django: str
    # Expressions for what PL/Python does not convert by itself. {} is the value.
    to_python: str = "{}"
    to_sql: str = "{}"
    is_array: bool = False
    takes_none: bool = False


_JSON = SqlType("jsonb", "JSONB", "JSONField", "__import__('json').loads({})", "__import__('json').dumps({})")
_TYPES: dict[Any, SqlType] = {
    str: SqlType("text", "TEXT", "TextField"),
    int: SqlType("bigint", "BIGINT", "BigIntegerField"),
    float: SqlType("double precision", "DOUBLE_PRECISION", "FloatField"),
    bool: SqlType("boolean", "BOOLEAN", "BooleanField"),
    bytes: SqlType("bytea", "BYTEA", "BinaryField"),
    decimal.Decimal: SqlType("numeric", "NUMERIC", "DecimalField"),
    datetime.date: SqlType("date", "DATE", "DateField", "__import__('datetime').date.fromisoformat({})"),
    datetime.datetime: SqlType(
        "timestamp with time zone", "TIMESTAMP", "DateTimeField", "__import__('datetime').datetime.fromisoformat({})"
    ),
    uuid.UUID: SqlType("uuid", "UUID", "UUIDField", "__import__('uuid').UUID({})"),
    dict: _JSON,
}
_HINT = "Use str, int, float, bool, bytes, Decimal, date, datetime, UUID, dict, or a list of one of the first six."


@dataclass(frozen=True)
class Signature:
    parameters: list[SqlType]
    result: SqlType

    @classmethod
    def of(cls, python: Callable[..., Any]) -> Self:
        if inspect.iscoroutinefunction(python) or inspect.isgeneratorfunction(python):
            raise RollupError("it is asynchronous or a generator", "Have it return one value.")
        try:
            hints = typing.get_type_hints(python)
        except NameError as error:
            raise RollupError(f"an annotation cannot be read: {error}", _HINT) from error
        parameters = inspect.signature(python).parameters
        for name, parameter in parameters.items():
            if parameter.kind > parameter.POSITIONAL_OR_KEYWORD or parameter.default is not parameter.empty:
                raise RollupError(
                    f"parameter {name} has a default or is not positional", "A query passes each argument in order."
                )
        return cls(
            [_sql_type(hints.get(name), f"parameter {name}") for name in parameters],
            _sql_type(hints.get("return"), "its result"),
        )

    @property
    def arguments(self) -> str:
        return ", ".join(parameter.sql for parameter in self.parameters)


def _sql_type(hint: Any, subject: str) -> SqlType:
    if hint is None:
        raise RollupError(f"{subject} has no type annotation", _HINT)
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType) and len(members) == 2 and types.NoneType in members:
        return replace(_sql_type(members[members[0] is types.NoneType], subject), takes_none=True)
    if origin is typing.Literal and len({type(member) for member in members}) == 1:
        return _sql_type(type(members[0]), subject)
    if origin is list and (item := _sql_type(members[0], subject)).to_python == "{}" and not item.is_array:
        return replace(item, sql=item.sql + "[]", is_array=True, takes_none=False)
    if (origin or hint) not in _TYPES:
        raise RollupError(f"{subject} has the type {inspect.formatannotation(hint)}", _HINT)
    return _TYPES[origin or hint]
