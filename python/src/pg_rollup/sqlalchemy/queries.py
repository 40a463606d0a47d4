"""From a SQLAlchemy statement to SQL text, with each bound value written by the driver."""

# SQLAlchemy's compiler has methods without annotations.
# mypy: allow-untyped-calls

from collections.abc import Sequence
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg

from pg_rollup.errors import RollupError
from pg_rollup.plpython.signature import SqlType
from pg_rollup.quoting import Name, literal


class _Compiler(PGCompiler_psycopg):
    def visit_bindparam(self, bindparam: sa.BindParameter[Any], *arguments: Any, **options: Any) -> Any:
        # From SQLAlchemy 2.1 on, params() keeps its values beside the statement.
        if bindparam.required and bindparam.key not in getattr(self, "_collected_params", ()):
            raise RollupError(
                f"the parameter {bindparam.key} has no value", "Give it one. In text(), a plain colon is written \\:."
            )
        return super().visit_bindparam(bindparam, *arguments, **options | {"literal_binds": True})

    def render_literal_bindparam(self, bindparam: sa.BindParameter[Any], *arguments: Any, **options: Any) -> Any:
        if bindparam.expanding and bindparam.value:
            # A list made from a set has another order in each process, which would look like another query.
            bindparam.value = sorted(bindparam.value, key=repr)
        return super().render_literal_bindparam(bindparam, *arguments, **options)

    def render_literal_value(self, value: Any, type_: sa.types.TypeEngine[Any]) -> str:
        implementation = type_.dialect_impl(self.dialect)
        prepare = implementation.bind_processor(self.dialect)
        written = literal(prepare(value) if prepare else value)
        # Plain strings and integers take their type from where they stand, as in SQL that a person wrote.
        is_plain = type(type_) is sa.Integer or (isinstance(type_, sa.String) and not isinstance(type_, sa.Enum))
        if is_plain or not implementation.render_bind_cast:
            return written
        return f"({self.render_bind_cast(type_, implementation, written)})"


class _Dialect(PGDialect_psycopg):
    statement_compiler = _Compiler
    supports_statement_cache = False
    _backslash_escapes = False


def sql_of_select(statement: Any) -> str:
    if isinstance(statement, orm.Query):
        statement = statement.statement
    # With named parameters a percent sign is not doubled.
    dialect = _Dialect(dbapi=psycopg, paramstyle="named")
    return str(statement.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))


def call(name: Name, result: SqlType, arguments: Sequence[Any]) -> sa.Function[Any]:
    item = getattr(postgresql, result.sqlalchemy)
    item = item(timezone=True) if item is postgresql.TIMESTAMP else item()
    return sa.Function(
        sa.quoted_name(name.name, quote=True),
        *arguments,
        packagenames=(sa.quoted_name(name.schema, quote=True),) if name.schema else (),
        type_=postgresql.ARRAY(item) if result.is_array else item,
    )
