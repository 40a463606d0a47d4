"""What Django does to a whole database: `flush`, `migrate`, and making one without migrations."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.db import connections, router, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader

from pg_rollup.catalog import Catalog
from pg_rollup.django.project import declared_specs
from pg_rollup.quoting import Name, literal
from pg_rollup.specs import transition

_CASCADING_DROP = re.compile(r"\bDROP\b[^;]*\bCASCADE\b", re.IGNORECASE)


def flush_rollups_too(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Has `flush` empty a rollup along with its sources. Its sealed rows would otherwise outlive a test."""
    if connection.vendor != "postgresql":
        return
    operations = connection.ops

    def sql_flush(style: Any, tables: Sequence[str], **options: Any) -> list[str]:
        connection.ensure_connection()
        catalog = Catalog.of(connection.connection)
        emptied = {catalog.qualified(operations.quote_name(table)) for table in tables}
        rollups: list[Name] = []
        for name, sources in catalog.rollups(owned=True).items():
            if sources and sources <= emptied.union(rollups):
                rollups.append(name)
        statements = type(operations).sql_flush(operations, style, [*tables, *(n.sql for n in rollups)], **options)
        # A total has a row even if its source has none.
        return statements + [f"SELECT rollup.refresh({literal(name.sql)});" for name in rollups]

    operations.sql_flush = sql_flush  # type: ignore[method-assign]


def create_unmigrated(using: str, **_: Any) -> None:
    """Makes the rollups of applications whose migrations are turned off, as they may be for tests."""
    connection = connections[using]
    labels = {app.label for app in apps.get_app_configs() if MigrationLoader.migrations_module(app.label)[0] is None}
    if connection.vendor != "postgresql" or not labels:
        return
    with transaction.atomic(using):
        for spec, label in declared_specs(labels).items():
            for statement in transition(spec, spec) if router.allow_migrate(using, label) else []:
                Catalog.of(connection.connection).run(statement)


@contextmanager
def refusing_cascades(connection: BaseDatabaseWrapper) -> Iterator[None]:
    """Django drops tables, and before version 6 columns, with CASCADE, which would take a rollup along and go on."""

    def guard(execute: Any, statement: Any, *arguments: Any) -> Any:
        if connection.vendor != "postgresql" or not _CASCADING_DROP.search(str(statement)):
            return execute(statement, *arguments)
        catalog = Catalog.of(connection.connection)
        with transaction.atomic(connection.alias):
            before = catalog.rollups()
            result = execute(statement, *arguments)
            if lost := before.keys() - catalog.rollups().keys():
                raise CommandError(
                    f"{statement} would drop rollup {', '.join(sorted(map(catalog.short, lost)))}."
                    " Replace or drop the rollup in an earlier operation."
                )
        return result

    with connection.execute_wrapper(guard):
        yield
