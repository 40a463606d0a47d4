"""Reads what the database holds. It needs only a way to run a statement, so it serves any driver."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import psycopg

from pg_rollup.errors import RollupError
from pg_rollup.plpython.body import HEADING
from pg_rollup.quoting import Name, literal
from pg_rollup.specs import FunctionSpec, RollupSpec

OLDEST_VERSION = (0, 2)
# A table, column, function or schema does not exist.
UNDEFINED = {"42P01", "42703", "42883", "3F000"}
# How the comment begins on a table in which the server has kept the sealed rows of a rollup that a cascade dropped.
RESCUED = "the sealed rows of the dropped rollup "

Rows = Sequence[Sequence[Any]]


def _name(relation: str) -> str:
    return f"(SELECT ARRAY[relname::text, nspname::text] FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
WHERE c.oid = {relation})"


@dataclass
class Catalog:
    """All the names that it gives have a schema."""

    run: Callable[[str], Rows]

    @classmethod
    def of(cls, connection: psycopg.Connection[Any]) -> "Catalog":
        def run(statement: str) -> Rows:
            with psycopg.Cursor(connection, row_factory=psycopg.rows.tuple_row) as cursor:
                cursor.execute(statement, prepare=False)
                return cursor.fetchall() if cursor.description else []

        return cls(run)

    @cached_property
    def default_schema(self) -> str | None:
        schema: str | None = self.run("SELECT current_schema()::text")[0][0]
        return schema

    def qualified(self, name: str) -> Name:
        return Name.parse(name).within(self.default_schema)

    def short(self, name: Name) -> str:
        return str(Name(name.name) if name.schema == self.default_schema else name)

    def has_extension(self) -> bool:
        """An extension that is too old is an error."""
        for (version,) in self.run("SELECT extversion FROM pg_extension WHERE extname = 'rollup'"):
            if tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
                raise RollupError(
                    f"the extension rollup has version {version} in this database, which is too old",
                    "Install the new version on the server, and run ALTER EXTENSION rollup UPDATE.",
                )
            return True
        return False

    def require_extension(self) -> None:
        if not self.has_extension():
            raise RollupError(
                f'the extension rollup is not in database "{self.run("SELECT current_database()")[0][0]}"',
                "Run CREATE EXTENSION rollup there as a superuser.",
            )

    def exists(self, relation: Name) -> bool:
        return bool(self.run(f"SELECT to_regclass({literal(relation.sql)}) IS NOT NULL")[0][0])

    def rollups(self, *, owned: bool = False) -> dict[Name, set[Name]]:
        """Each rollup with the tables that it reads at any depth. One comes before those that read it."""
        if not self.has_extension():
            return {}
        mine = "WHERE pg_has_role((SELECT relowner FROM pg_class WHERE oid = name), 'USAGE')" if owned else ""
        sources: dict[Name, set[Name]] = {}
        for name, source in self.run(
            f"SELECT {_name('name')}, {_name('source')}"
            f" FROM (SELECT name FROM rollup.status {mine}) s LEFT JOIN rollup.dependencies USING (name) ORDER BY 1"
        ):
            sources.setdefault(Name(*name), set()).update([Name(*source)] if source else [])
        # A rollup has the sources of each one that it reads, and that one too.
        return dict(sorted(sources.items(), key=lambda entry: len(entry[1])))

    def is_own(self, name: Name) -> bool:
        """Whether the current role itself is the owner. A superuser has the rights of every owner."""
        table = f"{literal(name.sql)}::regclass"
        return bool(
            self.run(f"SELECT pg_get_userbyid(relowner) = current_user FROM pg_class WHERE oid = {table}")[0][0]
        )

    def on_commit_sources(self, name: Name) -> list[str]:
        """The tables, as SQL, whose writers refresh the rollup, and which the current role may lock against them."""
        rows = self.run(
            "SELECT source::text FROM rollup.status JOIN rollup.dependencies USING (name)"
            f" JOIN pg_class c ON c.oid = source WHERE name = {literal(name.sql)}::regclass"
            " AND refresh = 'on_commit' AND relkind IN ('r', 'p')"
            " AND source NOT IN (SELECT name FROM rollup.list()) AND has_table_privilege(source, 'UPDATE, DELETE')"
        )
        return [source for (source,) in rows]

    def rescued(self) -> dict[Name, str]:
        """The tables that hold the sealed rows of dropped rollups, each with the rollup's name as SQL."""
        rows = self.run(
            f"SELECT {_name('objoid')}, description FROM pg_description"
            f" WHERE classoid = 'pg_class'::regclass AND objsubid = 0 AND starts_with(description, {literal(RESCUED)})"
        )
        return {Name(*table): comment.removeprefix(RESCUED) for table, comment in rows}

    def changes(self, spec: RollupSpec) -> list[str]:
        """Which of `query`, `refresh`, `capture` and `lineage` differ between the rollup and the spec."""
        return list(self.run(spec.would_change(self.qualified(spec.name)))[0][0])

    def is_filled(self, name: Name) -> bool:
        return self._status(name, "last_refresh_at")[0] is not None

    def is_paused(self, name: Name) -> bool:
        return bool(self._status(name, "state = 'paused'")[0])

    def stored_rollup(self, name: Name) -> RollupSpec:
        """Of a rollup with lineage, this is a query that computes the same ids without that option."""
        return RollupSpec(self.short(name), *self._status(name, "query, refresh, capture"))

    def identity(self, name: Name) -> list[str]:
        """The columns that tell a rollup's rows apart. If its keys may repeat, the server indexes a hash of all."""
        table = f"{literal(name.sql)}::regclass"
        columns = self.run(f"SELECT column_name, role = 'key' FROM rollup.measures WHERE name = {table}")
        repeats = self.run(
            "SELECT 1 FROM pg_index JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = indexrelid"
            f" WHERE indrelid = {table} AND refobjid = 'rollup.hash_image'::regproc"
        )
        keys = [column for column, is_key in columns if is_key]
        return keys if keys and not repeats else [column for column, _ in columns]

    def functions(self, spec: FunctionSpec) -> list[FunctionSpec]:
        """The functions of that name that were shipped, or that have those arguments."""
        name = self.qualified(spec.name)
        rows = self.run(
            "SELECT prosrc, oidvectortypes(proargtypes), format_type(prorettype, NULL), provolatile = 'i'"
            " FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace"
            f" WHERE proname = {literal(name.name)} AND nspname = {literal(name.schema)}"
        )
        found = [FunctionSpec(spec.name, *row) for row in rows]
        return [each for each in found if each.body.startswith(HEADING) or each.arguments == spec.arguments]

    def callers(self, spec: FunctionSpec) -> set[Name]:
        """The rollups that call the function, also through views. A live view depends on its rollup's query."""
        views = self.run(f"""
            WITH RECURSIVE dependent (catalog, object) AS (
                SELECT 'pg_proc'::regclass, to_regprocedure({literal(spec.signature)})::oid
                UNION
                SELECT 'pg_class'::regclass, ev_class FROM dependent
                JOIN pg_depend ON refclassid = catalog AND refobjid = object
                JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid)
            SELECT {_name("object")} FROM dependent WHERE catalog = 'pg_class'::regclass""")
        names = {Name(*view) for (view,) in views}
        return {name for name in self.rollups() if name.live in names}

    def _status(self, name: Name, columns: str) -> Sequence[Any]:
        return self.run(f"SELECT {columns} FROM rollup.status WHERE name = {literal(name.sql)}::regclass")[0]
