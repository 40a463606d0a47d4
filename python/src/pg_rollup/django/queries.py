"""From a QuerySet to SQL text, with each bound value written by the driver."""

from collections.abc import Sequence
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.lookups import In
from django.db.models.sql import Query

from pg_rollup.plpython.signature import SqlType
from pg_rollup.quoting import Name, literal


def sql_of_queryset(queryset: models.QuerySet[Any]) -> str:
    _sort_lists(queryset.query)
    # A filter that nothing can pass is still a query.
    text, values = queryset.query.get_compiler(using=queryset.db, elide_empty=False).as_sql()
    return str(text % tuple(map(literal, values)))


def call(name: Name, result: SqlType, arguments: Sequence[Any]) -> models.Func:
    item = getattr(models, result.django)()
    field = ArrayField(item) if result.is_array else item
    values = (each if hasattr(each, "resolve_expression") else models.Value(each) for each in arguments)
    return models.Func(*values, function=name.sql.replace("%", "%%"), output_field=field)


def _sort_lists(node: Any) -> None:
    """The values of `__in` may come from a set, whose order would make the query another one in each process."""
    if isinstance(node, In) and isinstance(node.rhs, list | set | frozenset):
        node.rhs = sorted(node.rhs, key=repr)
    if isinstance(node, Query):
        parts = [node.where, *node.annotations.values(), *node.combined_queries]
    else:
        parts = node.get_source_expressions() if hasattr(node, "get_source_expressions") else []
    for part in parts:
        _sort_lists(part)
