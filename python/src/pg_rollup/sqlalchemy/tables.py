"""Tables for a rollup and its live view. The server refuses every write to them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import DropTable
from sqlalchemy.sql.compiler import DDLCompiler

from pg_rollup.definitions import Rollup
from pg_rollup.errors import RollupError
from pg_rollup.quoting import Name
from pg_rollup.sqlalchemy.metadata import REFLECTED, catalog_of, register


def table(rollup: Rollup, metadata: sa.MetaData, *columns: sa.Column[Any]) -> sa.Table:
    """The rollup's table, with its group keys as the primary key. It also registers the rollup with the metadata.

    A `Select` gives the columns. For SQL text, list them.
    """
    return _declare(rollup, rollup.name, metadata, columns)


def live_table(rollup: Rollup, metadata: sa.MetaData, *columns: sa.Column[Any]) -> sa.Table:
    """The same for the live view."""
    return _declare(rollup, rollup.name.live, metadata, columns)


def reflect(metadata: sa.MetaData, connection: sa.Connection, schema: str | None = None) -> None:
    """Adds the schema's rollups and live views to the metadata, with primary keys, so that automap maps them."""
    catalog = catalog_of(connection)
    for rollup in catalog.rollups():
        if rollup.schema != (schema or metadata.schema or catalog.default_schema):
            continue
        identity = catalog.identity(rollup)
        for name in (rollup, rollup.live):
            reflected = sa.Table(name.name, metadata, schema=schema, autoload_with=connection)
            reflected.append_constraint(sa.PrimaryKeyConstraint(*identity))
            reflected.info[REFLECTED] = rollup
    register(metadata)


@compiles(DropTable, "postgresql")
def _drop_table(drop: DropTable, compiler: DDLCompiler, **options: Any) -> str:
    # By the time that drop_all comes to a rollup's table, the rollup has gone.
    drop.if_exists |= REFLECTED in drop.element.info
    return str(compiler.visit_drop_table(drop, **options))  # type: ignore[no-untyped-call]


def _declare(rollup: Rollup, name: Name, metadata: sa.MetaData, columns: Sequence[sa.Column[Any]]) -> sa.Table:
    register(metadata, rollup)
    # In the user's metadata it would be made by CREATE TABLE, and emptied by whatever cleans up between tests.
    return sa.Table(name.name, sa.MetaData(), *(columns or _columns_of(rollup)), schema=name.schema)


def _columns_of(rollup: Rollup) -> list[sa.Column[Any]]:
    select = rollup()
    if not isinstance(select, sa.SelectBase):
        raise RollupError(
            f"the columns of rollup {rollup.name} are not known, since it returns no Select",
            "List them: table(rollup, metadata, Column('day', Date, primary_key=True), ...).",
        )
    keys = _group_keys(select)
    columns = []
    for position, column in enumerate(select.selected_columns):
        # SQLAlchemy would make up a name such as count_1.
        if not isinstance(column, sa.Label | sa.ColumnClause) or column.name.startswith("%("):
            raise RollupError(f"column {position + 1} of rollup {rollup.name} has no name", "Give it a .label().")
        is_key = not rollup.lineage and (not keys or position in keys)
        columns.append(sa.Column(column.name, column.type, primary_key=is_key, nullable=True, autoincrement=False))
    if rollup.lineage:
        columns += [sa.Column("_row_id", sa.Uuid, primary_key=True), sa.Column("_source_id", sa.Uuid)]
    return columns


def _group_keys(select: sa.SelectBase) -> set[int]:
    """Their positions. None unless all are selected: rows with equal keys would be one object to the ORM."""
    positions = set()
    given = getattr(select, "_group_by_clauses", ())
    for clause in (each for one in given for each in (one.clauses if type(one) is sa.ClauseList else [one])):
        matches = [position for position, column in enumerate(select.selected_columns) if _is_same(clause, column)]
        if not matches:
            return set()
        positions.add(matches[0])
    return positions


def _is_same(clause: Any, column: Any) -> bool:
    inner = getattr(clause, "element", clause)
    if isinstance(inner, str):
        return bool(inner == getattr(column, "name", None))
    return bool(_bare(clause).compare(_bare(column)))


def _bare(expression: Any) -> Any:
    return (expression.element if isinstance(expression, sa.Label) else expression)._deannotate()
