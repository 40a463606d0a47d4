"""What the database is to hold, as plain values, and the statements that make it so. Migrations store these."""

from collections.abc import Iterable, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any

from pg_rollup.errors import RollupError
from pg_rollup.plpython import body
from pg_rollup.quoting import Name, block, literal, mentions

CREATE_EXTENSION = "CREATE EXTENSION IF NOT EXISTS rollup"


@dataclass(frozen=True)
class RollupSpec:
    """The arguments of `rollup.create`, and the columns that a replacement may drop with their sealed values."""

    name: str
    query: str
    refresh: str = "eager"
    capture: str = "trigger"
    populate: bool = True
    lineage: bool = False
    drop_sealed_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        given = self.drop_sealed_columns
        object.__setattr__(self, "drop_sealed_columns", (given,) if isinstance(given, str) else tuple(given))

    def __str__(self) -> str:
        return f"rollup {self.name}"

    def create(self, *, replace: bool) -> list[str]:
        arguments = f"{literal(self.name)}, {self._definition}, populate => {literal(self.populate)}"
        call = f"rollup.create({arguments}, replace => {literal(replace)})"
        return [self._keeping_sealed_columns(call) if replace else f"SELECT {call}"]

    def _keeping_sealed_columns(self, call: str) -> str:
        """The server only warns when a new query drops such a column. The error undoes the replacement."""
        return block(f"""DECLARE
    target regclass := to_regclass({literal(Name.parse(self.name).sql)});
    had text[] := ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = target AND NOT attisdropped ORDER BY attnum);
    lost json;
BEGIN
    PERFORM {call};
    SELECT json_agg(c) INTO lost FROM unnest(had) c
    WHERE c NOT IN (SELECT attname FROM pg_attribute WHERE attrelid = target)
      AND c <> ALL ({literal(list(self.drop_sealed_columns))}::text[]);
    IF lost IS NOT NULL AND EXISTS (SELECT FROM rollup.seals WHERE name = target AND kind <> 'expired') THEN
        RAISE 'the new query of % lacks %, whose sealed values would be lost', target, btrim(lost::text, '[]')
        USING HINT = 'To rename a column, first use ALTER TABLE ... RENAME COLUMN. '
                     'To let the values go, set drop_sealed_columns=' || lost || '.';
    END IF;
END""")

    def would_change(self, table: Name) -> str:
        return f"SELECT rollup.would_change({literal(table.sql)}, {self._definition})"

    def drop(self) -> str:
        return drop_rollup(Name.parse(self.name))

    @property
    def _definition(self) -> str:
        options = (f"{option} => {literal(getattr(self, option))}" for option in ("refresh", "capture", "lineage"))
        return ", ".join([literal(self.query), *options])


@dataclass(frozen=True)
class FunctionSpec:
    """A PL/Python function. The types are SQL, spelled as `format_type` does."""

    name: str
    body: str
    arguments: str
    returns: str
    immutable: bool = False

    def __str__(self) -> str:
        return f"function {self.name}"

    def create(self, *, replace: bool) -> list[str]:
        # Times reach the function as text, which must not depend on the caller's settings.
        takes_times = mentions(self.arguments, "date") or mentions(self.arguments, "timestamp")
        return [
            "CREATE EXTENSION IF NOT EXISTS plpython3u",
            # A module that the server lacks is an error now, and not at the first row.
            f"DO LANGUAGE plpython3u {literal(body.set_up_of(self.body))}",
            f"CREATE {'OR REPLACE ' if replace else ''}FUNCTION {self.signature} RETURNS {self.returns}"
            f" LANGUAGE plpython3u {'IMMUTABLE' if self.immutable else 'VOLATILE'}"
            + (" SET DateStyle = 'ISO' SET TimeZone = 'UTC'" if takes_times else "")
            + f" AS {literal(self.body)}",
        ]

    def drop(self) -> str:
        return f"DROP FUNCTION IF EXISTS {self.signature}"

    def behaves_like(self, other: "FunctionSpec") -> bool:
        return self.immutable == other.immutable and body.meaning(self.body) == body.meaning(other.body)

    def has_types_of(self, other: "FunctionSpec") -> bool:
        return (self.arguments, self.returns) == (other.arguments, other.returns)

    @property
    def signature(self) -> str:
        return f"{Name.parse(self.name).sql}({self.arguments})"


Spec = RollupSpec | FunctionSpec


def definition_of(spec: Spec) -> dict[str, Any]:
    """The keywords that make the spec again, without its name and those that have their defaults."""
    values = ((field, getattr(spec, field.name)) for field in fields(spec) if field.name != "name")
    return {field.name: value for field, value in values if field.default is MISSING or value != field.default}


def transition(old: Spec | None, new: Spec | None) -> list[str]:
    """The statements by which a migration goes from one definition to another. None means that there is none."""
    if new is None:
        return [old.drop()] if old else []
    return [CREATE_EXTENSION, *new.create(replace=old is not None)]


def require_same_types(old: FunctionSpec, new: FunctionSpec) -> None:
    """A function's types cannot change while a rollup calls it, and the way round that could not be reversed."""
    if not old.has_types_of(new):
        raise RollupError(f"a migration cannot change the types of {new}", "Give the function a new name.")


def drop_rollup(name: Name, *, even_if_sealed: bool = False) -> str:
    """Sealed rows may be the only copy, so they stop the statement."""
    function = "drop" if even_if_sealed else "drop_unless_sealed"
    return f"SELECT rollup.{function}(to_regclass({literal(name.sql)}))"


def names(spec: RollupSpec, name: Name) -> bool:
    """Whether the query has the name, or that of its live view, among its words."""
    return mentions(spec.query, name.name) or mentions(spec.query, name.live.name)


def upstream_first(rollups: Iterable[RollupSpec]) -> Sequence[RollupSpec]:
    """Puts each rollup after those that its query names. Where they name each other, the given order decides."""
    given = {spec: Name.parse(spec.name) for spec in rollups}
    waiting = {spec: {other for other, name in given.items() if names(spec, name)} - {spec} for spec in given}
    ordered = []
    while waiting:
        ready = [spec for spec, needs in waiting.items() if needs.isdisjoint(waiting)]
        ordered.append((ready or list(waiting))[0])
        del waiting[ordered[-1]]
    return ordered
