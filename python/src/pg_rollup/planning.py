"""Makes the database match the definitions, or says what that would take.

Only the server knows what a query reads, and whether it allows a change. So a plan is a rehearsal: it makes the
changes without computing any rows, and rolls back. A change that fails is tried again after the others, which finds
the order. `apply` rehearses first, so that a bad query is found before a long fill and not after it.

A rollup captures by triggers until all is committed, and only then turns to the WAL: a replication slot outlives a
rollback, and a transaction that has written can neither make one nor fill a rollup that lacks one.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

import psycopg
from psycopg import errors

from pg_rollup.catalog import UNDEFINED, Catalog
from pg_rollup.definitions import Definition, specs_of
from pg_rollup.errors import RollupError, from_server
from pg_rollup.quoting import Name, literal, mentions
from pg_rollup.specs import FunctionSpec, RollupSpec, Spec, drop_rollup, upstream_first

# While a rehearsal waits for a source's open writers, new ones wait behind it.
PLAN_LOCK_TIMEOUT = "200ms"
CANNOT_REHEARSE = (
    errors.LockNotAvailable,
    errors.DeadlockDetected,
    errors.ReadOnlySqlTransaction,
    errors.InsufficientPrivilege,
)
MOST_DEADLOCKS = 10

Mode = Literal["look", "rehearse", "perform"]
Action = Literal["create", "replace", "alter", "rebuild", "fill", "refresh", "drop", "leave"]


@dataclass(frozen=True)
class Step:
    action: Action
    kind: Literal["rollup", "function"]
    name: str
    reason: str = ""


@dataclass(frozen=True)
class Plan:
    """The steps, in order. If they could not be rehearsed, `unrehearsed` says why, and `apply` may yet refuse one."""

    steps: list[Step]
    unrehearsed: str = ""

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if step.action != "leave"]


def plan(connection: psycopg.Connection[Any], definitions: Iterable[Definition], *, prune: bool = False) -> Plan:
    """Says what `apply` would do, and changes nothing."""
    specs = _specs(connection, definitions)
    try:
        with connection.transaction(force_rollback=True):
            connection.execute(f"SET LOCAL lock_timeout = '{PLAN_LOCK_TIMEOUT}'")
            return Plan(_Run(connection, "rehearse").through(specs, prune))
    except RollupError as error:
        if not isinstance(error.__cause__, CANNOT_REHEARSE):
            raise
        with connection.transaction():
            return Plan(_Run(connection, "look").through(specs, prune), unrehearsed=str(error))


def apply(connection: psycopg.Connection[Any], definitions: Iterable[Definition], *, prune: bool = False) -> Plan:
    """Creates and replaces in one transaction. With `prune`, it drops the caller's rollups that are not defined."""
    specs = _specs(connection, definitions)
    _run_past_deadlocks(connection, "rehearse", specs, prune)
    run = _run_past_deadlocks(connection, "perform", specs, prune)
    for name, spec in run.bound_for_wal.items():
        with _about(f"all is applied, but {spec} still captures by triggers"), connection.transaction():
            run.catalog.run(f"SELECT rollup.alter({literal(name.sql)}, capture => 'wal')")
    return Plan(list(run.steps.values()))


def _run_past_deadlocks(connection: psycopg.Connection[Any], mode: Mode, specs: list[Spec], prune: bool) -> "_Run":
    """A refresh may hold the rollup of one step, and wait for a table that an earlier step has locked."""
    deadlocks = 0
    while True:
        try:
            with connection.transaction(force_rollback=mode == "rehearse"):
                connection.execute("SELECT pg_advisory_xact_lock(hashtext('pg-rollup apply'))")
                run = _Run(connection, mode)
                if deadlocks:
                    run.keep_out_refreshes(specs, prune)
                run.through(specs, prune)
            return run
        except RollupError as error:
            deadlocks += 1
            if not isinstance(error.__cause__, errors.DeadlockDetected) or deadlocks == MOST_DEADLOCKS:
                raise


def _specs(connection: psycopg.Connection[Any], definitions: Iterable[Definition]) -> list[Spec]:
    with connection.transaction():
        catalog = Catalog.of(connection)
        catalog.require_extension()
        return specs_of(definitions, catalog.default_schema)


@dataclass
class _Run:
    connection: psycopg.Connection[Any]
    # "look" only reads, "rehearse" computes no rows.
    mode: Mode
    steps: dict[tuple[str, str], Step] = field(default_factory=dict)
    # The functions whose types change. Each stays under another name until no rollup calls it.
    set_aside: list[FunctionSpec] = field(default_factory=list)
    # The rollups that call a changed function, with the reason.
    stale: dict[Name, str] = field(default_factory=dict)
    bound_for_wal: dict[Name, RollupSpec] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.catalog = Catalog.of(self.connection)

    def through(self, specs: Sequence[Spec], prune: bool) -> list[Step]:
        rollups = upstream_first(spec for spec in specs if isinstance(spec, RollupSpec))
        defined = {self.catalog.qualified(spec.name): spec for spec in rollups}
        others = [name for name in self.catalog.rollups(owned=True) if name not in defined]
        for spec in specs:
            if isinstance(spec, FunctionSpec):
                with _about(str(spec)):
                    self._function(spec)
        self._settle(rollups, [name for name in reversed(others) if prune and self.catalog.is_own(name)])
        self._catch_up(defined)
        for old in self.set_aside:
            with _about("a function whose types change"):
                self._write(old.drop())
        for name in others:
            self._note(Step("leave", "rollup", self.catalog.short(name), "not among the definitions"))
        return list(self.steps.values())

    def keep_out_refreshes(self, specs: Sequence[Spec], prune: bool) -> None:
        """Locks out the writers that refresh as they commit, and then the worker, by an `alter` that sets nothing."""
        defined = {self.catalog.qualified(spec.name) for spec in specs if isinstance(spec, RollupSpec)}
        owned = self.catalog.rollups(owned=True)
        names = [name for name in owned if name in defined or (prune and self.catalog.is_own(name))]
        with _about("after a deadlock"):
            for source in sorted({source for name in names for source in self.catalog.on_commit_sources(name)}):
                self._write(f"LOCK TABLE {source} IN SHARE ROW EXCLUSIVE MODE")
            self._write(*(f"SELECT rollup.alter({literal(name.sql)})" for name in names))

    def _function(self, spec: FunctionSpec) -> None:
        stored = self.catalog.functions(spec)
        if len(stored) == 1 and stored[0].has_types_of(spec) and stored[0].behaves_like(spec):
            self._note(Step("leave", "function", spec.name))
            return
        for old in stored:
            self.stale |= dict.fromkeys(self.catalog.callers(old), f"{spec} changed")
            if not old.has_types_of(spec):
                aside = Name(f"pg_rollup_old_{len(self.set_aside)}")
                self._write(f"ALTER FUNCTION {old.signature} RENAME TO {aside.sql}")
                self.set_aside.append(replace(old, name=str(aside.within(self.catalog.qualified(old.name).schema))))
        self._write(*spec.create(replace=True))
        self._note(Step("replace" if stored else "create", "function", spec.name))

    def _settle(self, rollups: Sequence[RollupSpec], unwanted: list[Name]) -> None:
        """Goes round until nothing changes: a new column upstream also changes what `SELECT *` means."""
        for _ in range(len(rollups) + len(unwanted) + 1):
            failures: dict[RollupSpec | Name, psycopg.Error] = {}
            changed = False
            work: list[RollupSpec | Name] = [*unwanted, *rollups]
            for each in work:
                try:
                    with self.connection.transaction():
                        changed |= self._drop(each, unwanted) if isinstance(each, Name) else self._rollup(each)
                except psycopg.Error as error:
                    if error.sqlstate not in UNDEFINED and not isinstance(error, _IN_THE_WAY):
                        raise from_server(error, _subject(each)) from error
                    failures[each] = error
            if not changed or self.mode == "look":
                break
        if failures:
            raise _first_cause(failures)

    def _drop(self, name: Name, unwanted: list[Name]) -> bool:
        self._write(drop_rollup(name))
        self._note(Step("drop", "rollup", self.catalog.short(name), "not among the definitions"))
        unwanted.remove(name)
        return True

    def _rollup(self, spec: RollupSpec) -> bool:
        name = self.catalog.qualified(spec.name)
        exists = self.catalog.exists(name)
        changes = self._changes(spec, exists)
        if exists and not changes:
            return False
        if not exists:
            self._require_no_rescue(name, spec)
        if self.mode != "look":
            capture = "trigger" if not exists or "capture" in changes else spec.capture
            populate = spec.populate and self.mode == "perform"
            self._write(*replace(spec, capture=capture, populate=populate).create(replace=exists))
            if "capture" in self.catalog.changes(spec):
                self.bound_for_wal[name] = spec
        if not exists:
            return self._note(Step("create", "rollup", spec.name))
        rebuilds = "query" in changes or "lineage" in changes
        step = Step("replace" if rebuilds else "alter", "rollup", spec.name, "new " + " and ".join(changes))
        return self._note(step) or rebuilds

    def _require_no_rescue(self, name: Name, spec: RollupSpec) -> None:
        for table, rollup in self.catalog.rescued().items():
            if Name.parse(rollup) == name:
                raise RollupError(
                    f"a cascade has dropped {spec}, and left its sealed rows in table {self.catalog.short(table)}",
                    "A new rollup would compute those groups again. To go on, drop that table or remove its comment.",
                )

    def _changes(self, spec: RollupSpec, exists: bool) -> list[str]:
        if self.mode != "look":
            return self.catalog.changes(spec) if exists else []
        # Nothing has been made, so the query may rightly name what an earlier step would make.
        try:
            with self.connection.transaction():
                if exists:
                    return self.catalog.changes(spec)
                self.catalog.run(f"SELECT rollup.explain({literal(spec.query)})")
                return []
        except psycopg.Error as error:
            earlier = (Name.parse(step.name).name for step in self.steps.values() if step.action != "leave")
            if error.sqlstate not in UNDEFINED or not any(mentions(spec.query, name) for name in earlier):
                raise
            return ["query"]

    def _catch_up(self, rollups: dict[Name, RollupSpec]) -> None:
        """Computes the rows that `rollup.create` has not, upstream first."""
        recomputed: set[Name] = set()
        for name, sources in self.catalog.rollups().items():
            if spec := rollups.get(name):
                with _about(str(spec)):
                    step = self.steps.get(("rollup", spec.name))
                    is_new = step is not None and step.action != "alter"
                    lacking = self._lacking(name, spec, is_new, sources & recomputed)
                    self._note(lacking or Step("leave", "rollup", spec.name))
                    if spec.populate and (is_new or lacking):
                        recomputed.add(name)
                    if spec.populate and lacking and self.mode == "perform":
                        self._write(f"SELECT rollup.refresh({literal(name.sql)})")

    def _lacking(self, name: Name, spec: RollupSpec, is_new: bool, upstream: set[Name]) -> Step | None:
        if not is_new and name in self.stale:
            return Step("rebuild", "rollup", spec.name, self.stale[name])
        if not is_new and spec.populate and not self.catalog.is_filled(name):
            return Step("fill", "rollup", spec.name, "not yet populated")
        if upstream and spec.populate and not self.catalog.is_paused(name):
            return Step("refresh", "rollup", spec.name, f"reads {', '.join(sorted(map(self.catalog.short, upstream)))}")
        return None

    def _note(self, step: Step) -> bool:
        """Keeps one step for each object: the first, unless that set only options. Says whether this is news."""
        earlier = self.steps.get((step.kind, step.name))
        if earlier and (earlier.action != "alter" or step.action in ("alter", "leave")):
            return False
        self.steps[step.kind, step.name] = step
        return True

    def _write(self, *statements: str) -> None:
        if self.mode != "look":
            for statement in statements:
                self.catalog.run(statement)


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise from_server(error, subject) from error


# What another step may yet clear away: a reader of a column that goes, or a dependency that turns round.
_IN_THE_WAY = (errors.DependentObjectsStillExist, errors.InvalidRecursion)


def _subject(each: RollupSpec | Name) -> str:
    return f"rollup {each}" if isinstance(each, Name) else str(each)


def _first_cause(failures: dict[RollupSpec | Name, psycopg.Error]) -> RollupError:
    """Leaves out the rollups that failed only for want of another one."""
    specs = [each for each in failures if isinstance(each, RollupSpec)]
    wanted = {spec: [other for other in specs if _is_missing(other, failures[spec])] for spec in specs}
    try:
        first = next(TopologicalSorter(wanted).static_order(), next(iter(failures)))
    except CycleError as cycle:
        path = " reads ".join(spec.name for spec in reversed(cycle.args[1]))
        return RollupError(f"the rollups form a cycle: {path}", "Have one of them read a table instead.")
    error = from_server(failures[first], _subject(first))
    error.__cause__ = failures[first]
    return error


def _is_missing(spec: RollupSpec, error: psycopg.Error) -> bool:
    name = Name.parse(spec.name)
    quoted = (f'{before}{word}"' for before in '".' for word in (name.name, name.live.name))
    return isinstance(error, errors.UndefinedTable) and any(word in str(error.diag.message_primary) for word in quoted)
