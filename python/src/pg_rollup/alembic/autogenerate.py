"""Hides the extension's objects from Alembic's comparison of tables, and adds the operations for rollups."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic.autogenerate import comparators
from alembic.autogenerate.api import AutogenContext
from alembic.operations import MigrateOperation, ops
from alembic.util import DispatchPriority, PriorityDispatchResult, to_list

from pg_rollup.alembic.history import made_by
from pg_rollup.alembic.operations import ChangeOp
from pg_rollup.catalog import UNDEFINED, Catalog
from pg_rollup.quoting import Name
from pg_rollup.specs import FunctionSpec, RollupSpec, Spec, require_same_types
from pg_rollup.sqlalchemy.metadata import catalog_of, specs_in

_HIDDEN_SCHEMAS = ("rollup", "rollup_data")


@comparators.dispatch_for("autogenerate", qualifier="postgresql", priority=DispatchPriority.FIRST)
def _hide(context: AutogenContext, _: ops.UpgradeOps) -> PriorityDispatchResult:
    assert context.connection is not None
    catalog = catalog_of(context.connection)
    hidden = {name for rollup in catalog.rollups() for name in (rollup, rollup.live)}
    hidden |= catalog.rescued().keys()

    def is_shown(table: str, schema: str | None) -> bool:
        return schema not in _HIDDEN_SCHEMAS and Name(table, schema).within(catalog.default_schema) not in hidden

    def include_name(name: Any, kind: str, parents: Any) -> bool:
        return kind != "table" or is_shown(name, parents["schema_name"])

    def include_object(thing: Any, name: Any, kind: str, *_: Any) -> bool:
        return kind != "table" or is_shown(name, thing.schema)

    # The public way takes one filter of each kind, and those are the user's.
    context._name_filters.append(include_name)
    context._object_filters.append(include_object)
    return PriorityDispatchResult.CONTINUE


@comparators.dispatch_for("autogenerate", qualifier="postgresql", priority=DispatchPriority.LAST)
def _compare(context: AutogenContext, upgrade: ops.UpgradeOps) -> PriorityDispatchResult:
    """Rollups change after what they are to read has come, and before what they have read goes."""
    assert context.connection is not None
    catalog = catalog_of(context.connection)
    functions, rollups = specs_in(catalog, to_list(context.metadata, default=[]))
    history = made_by(context.opts.get("script"))
    changes = [
        *_new_functions(catalog, functions),
        *_rollup_changes(context.connection, rollups, history),
    ]
    leaving = {catalog.qualified(change.old.name) for change in changes if isinstance(change.old, RollupSpec)}
    defined = {spec.name for spec in functions}
    for old in history:
        if isinstance(old, FunctionSpec) and old.name not in defined and catalog.callers(old) <= leaving:
            changes += [ChangeOp(each, None) for each in catalog.functions(old)]

    sources = {source for name, read in catalog.rollups().items() if name in leaving for source in read}
    early, late = _split(catalog, upgrade.ops, sources)
    upgrade.ops[:] = [*early, *changes, *late]
    return PriorityDispatchResult.CONTINUE


def _new_functions(catalog: Catalog, functions: Sequence[FunctionSpec]) -> Iterator[ChangeOp]:
    for spec in functions:
        stored = catalog.functions(spec)
        for old in stored:
            require_same_types(old, spec)
        if not stored or not stored[0].behaves_like(spec):
            yield ChangeOp(stored[0] if stored else None, spec)


def _rollup_changes(connection: sa.Connection, wanted: Sequence[RollupSpec], history: list[Spec]) -> Iterator[ChangeOp]:
    catalog = catalog_of(connection)
    made = {catalog.qualified(spec.name): spec for spec in history if isinstance(spec, RollupSpec)}
    defined = {catalog.qualified(spec.name): spec for spec in wanted}
    existing = catalog.rollups()

    def differs(spec: RollupSpec) -> bool:
        try:
            with connection.begin_nested():
                return bool(catalog.changes(spec))
        except sa.exc.DBAPIError as error:
            # The query may name what the same migration adds. psycopg2 has its own word for the code.
            if UNDEFINED.isdisjoint(getattr(error.orig, word, None) for word in ("sqlstate", "pgcode")):
                raise
            return True

    def stored(name: Name) -> RollupSpec:
        # A migration's own text has the options that the server does not show.
        return made[name] if name in made and not differs(made[name]) else catalog.stored_rollup(name)

    for name, spec in defined.items():
        if name not in existing:
            yield ChangeOp(None, spec)
        elif differs(spec):
            yield ChangeOp(stored(name), spec)
    yield from (ChangeOp(stored(name), None) for name in reversed(existing) if name in made and name not in defined)


def _split(
    catalog: Catalog, operations: Sequence[MigrateOperation], sources: set[Name]
) -> tuple[list[MigrateOperation], list[MigrateOperation]]:
    """Holds back the dropping of these tables, and of their columns."""
    early: list[MigrateOperation] = []
    late: list[MigrateOperation] = []
    for operation in operations:
        table = Name(getattr(operation, "table_name", ""), getattr(operation, "schema", None))
        is_source = table.within(catalog.default_schema) in sources
        if is_source and isinstance(operation, ops.ModifyTableOps):
            first = next((i for i, each in enumerate(operation.ops) if isinstance(each, ops.DropColumnOp)), None)
            if first is not None:
                late.append(ops.ModifyTableOps(table.name, operation.ops[first:], schema=table.schema))
                del operation.ops[first:]
            early += [operation] if operation.ops else []
        elif isinstance(operation, ops.DropTableOp) and (is_source or late):
            late.append(operation)
        else:
            early.append(operation)
    return early, late
