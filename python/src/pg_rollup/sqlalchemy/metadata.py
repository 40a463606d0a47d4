"""Which rollups belong to a `MetaData`, and what `create_all` and `drop_all` do with them."""

import warnings
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from pg_rollup.catalog import Catalog, Rows
from pg_rollup.definitions import Definition, functions_named_by, specs_of
from pg_rollup.quoting import Name
from pg_rollup.specs import FunctionSpec, RollupSpec, Spec, drop_rollup, transition, upstream_first

_DEFINITIONS = "pg_rollup.definitions"
# In the info of a table that was reflected from a rollup or its live view: the rollup's name.
REFLECTED = "pg_rollup.reflected"


def register(metadata: sa.MetaData, *definitions: Definition) -> None:
    """Has `create_all`, `drop_all` and Alembic look after these, and after the functions that their queries name."""
    if _DEFINITIONS not in metadata.info:
        sa.event.listen(metadata, "after_create", _create)
        sa.event.listen(metadata, "before_drop", _drop)
    metadata.info.setdefault(_DEFINITIONS, []).extend(definitions)


def specs_in(catalog: Catalog, metadatas: Sequence[sa.MetaData]) -> tuple[list[FunctionSpec], Sequence[RollupSpec]]:
    definitions = [each for metadata in metadatas for each in metadata.info.get(_DEFINITIONS, [])]
    specs = specs_of(definitions, catalog.default_schema)
    rollups = upstream_first(spec for spec in specs if isinstance(spec, RollupSpec))
    functions = {spec.name: spec for spec in [*functions_named_by(rollups), *specs] if isinstance(spec, FunctionSpec)}
    return list(functions.values()), rollups


def catalog_of(connection: sa.Connection) -> Catalog:
    def run(statement: str) -> Rows:
        result = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        return result.all() if result.returns_rows else []

    return Catalog(run)


def _name(catalog: Catalog, table: sa.Table) -> Name:
    return Name(table.name, table.schema).within(catalog.default_schema)


def _has_rollups(metadata: sa.MetaData, connection: sa.Connection) -> bool:
    """Whether the tables that the connection means are the ones that the rollups read."""
    # A mock engine only prints statements.
    if connection.dialect.name != "postgresql" or not isinstance(connection, sa.Connection):
        return False
    translated = connection.get_execution_options().get("schema_translate_map") or {}
    if not translated:
        return True
    default = catalog_of(connection).default_schema
    schemas = {table.schema for table in metadata.tables.values()}
    if all((translated.get(schema, schema) or default) == (schema or default) for schema in schemas):
        return True
    warnings.warn("rollups are left alone, since schema_translate_map does not reach their queries", stacklevel=1)
    return False


def _create(metadata: sa.MetaData, connection: sa.Connection, **_: Any) -> None:
    if not _has_rollups(metadata, connection):
        return
    catalog = catalog_of(connection)
    # create_all(tables=...) may have made only some of the sources.
    if not all(catalog.exists(_name(catalog, table)) for table in metadata.tables.values()):
        return
    functions, rollups = specs_in(catalog, [metadata])
    missing: list[Spec] = [spec for spec in functions if not catalog.functions(spec)]
    existing = catalog.rollups()
    missing += [spec for spec in rollups if catalog.qualified(spec.name) not in existing]
    for spec in missing:
        for statement in transition(None, spec):
            catalog.run(statement)


def _drop(metadata: sa.MetaData, connection: sa.Connection, tables: Sequence[sa.Table], **_: Any) -> None:
    if not _has_rollups(metadata, connection):
        return
    catalog = catalog_of(connection)
    functions, rollups = specs_in(catalog, [metadata])
    ours = {catalog.qualified(spec.name) for spec in rollups}
    ours |= {table.info[REFLECTED] for table in metadata.tables.values() if REFLECTED in table.info}
    going = {_name(catalog, table) for table in tables}
    # drop_all(tables=...) takes only the rollups that stand in its way.
    takes_all = not any(catalog.exists(_name(catalog, table)) for table in set(metadata.tables.values()) - set(tables))
    for name, sources in reversed(catalog.rollups().items()):
        if name in ours and (takes_all or going & (sources | {name})):
            catalog.run(drop_rollup(name, even_if_sealed=True))
    for spec in functions if takes_all else []:
        catalog.run(spec.drop())
