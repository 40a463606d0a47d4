"""Has `makemigrations` write the operations for rollups.

It works without a database, so it compares SQL text with what the earlier migrations hold. Where only the text has
changed, the server finds the same meaning and rebuilds nothing. Which tables a query reads is taken from its words: a
word too many only adds a dependency.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db import migrations
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.graph import MigrationGraph
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState

from pg_rollup.django.operations import Change, operation_for
from pg_rollup.django.project import declared_specs
from pg_rollup.quoting import Name, mentions
from pg_rollup.specs import FunctionSpec, RollupSpec, Spec, names, require_same_types, upstream_first

_PROVIDERS = (
    migrations.CreateModel,
    migrations.RenameModel,
    migrations.AlterModelTable,
    migrations.AddField,
    migrations.AlterField,
    migrations.RenameField,
)


@dataclass(frozen=True)
class _After:
    """A dependency on the application's migrations so far, and on those of its new operations that pass the test."""

    app_label: str
    test: Callable[[Operation], bool] = lambda _: False


class RollupAutodetector(MigrationAutodetector):
    generated_operations: dict[str, list[Any]]

    def _detect_changes(self, convert_apps: Any = None, graph: Any = None) -> Any:
        self._made = _made_by(graph)
        self._migrated = set(convert_apps or ()) | MigrationLoader(None, ignore_no_migrations=True).migrated_apps
        return super()._detect_changes(convert_apps, graph)  # type: ignore[misc]

    def _sort_migrations(self) -> None:
        self._add_changes()
        super()._sort_migrations()  # type: ignore[misc]

    def check_dependency(self, operation: Operation, dependency: Any) -> bool:
        if isinstance(dependency, _After):
            return dependency.test(operation)
        return super().check_dependency(operation, dependency)

    def _add_changes(self) -> None:
        wanted = declared_specs(self._migrated)
        last: list[_After] = []
        for old, new in _differences(list(self._made), list(wanted)):
            change = operation_for(old, new)
            app = (self._made | wanted)[change.spec]
            # Any application's migrations may have made it, or have stopped reading it.
            after = last + [_After(label) for label in set(self._made.values()) if old]
            if isinstance(new, RollupSpec):
                after += [_After(label, _provides) for label, _ in _models_named_by(new, self.to_state)]
                after += [_After(label) for spec, label in self._made.items() if names(new, Name.parse(spec.name))]
            dependencies: list[Any] = [each for each in after if each.app_label in self._migrated]
            self.add_operation(app, change, dependencies=dependencies)
            last = [_After(app, _is(change))]
            if isinstance(old, RollupSpec):
                self._hold_back_removals(old, last[0])

    def _hold_back_removals(self, old: RollupSpec, change: _After) -> None:
        """Django removes fields before it adds any. Those that the old query reads must wait for the new one."""
        for label, model in _models_named_by(old, self.from_state):
            after = [_After(label, _provides), change]
            for operation in self.generated_operations.get(label, []):
                dependencies = operation._auto_deps
                if isinstance(operation, migrations.RemoveField) and operation.model_name_lower == model:
                    field = self.from_state.models[label, model].fields[operation.name]
                    if mentions(old.query, field.db_column or operation.name + "_id" * field.is_relation):
                        dependencies += after
                elif isinstance(operation, migrations.DeleteModel) and operation.name_lower == model:
                    dependencies += after


def _made_by(graph: MigrationGraph) -> dict[Spec, str]:
    """The last definition of each rollup and function, with the application that holds it."""
    made: dict[str, tuple[Spec | None, str]] = {}
    for key in dict.fromkeys(key for leaf in graph.leaf_nodes() for key in graph.forwards_plan(leaf)):
        for operation in getattr(graph.nodes[key], "operations", ()):
            if isinstance(operation, Change):
                made[_key(operation.spec)] = operation.new, key[0]
    return {spec: label for spec, label in made.values() if spec}


def _differences(made: list[Spec], wanted: list[Spec]) -> Iterator[tuple[Spec | None, Spec | None]]:
    left = {_key(spec): spec for spec in made}
    for new in wanted:
        old = left.pop(_key(new), None)
        if isinstance(old, FunctionSpec) and isinstance(new, FunctionSpec):
            require_same_types(old, new)
            if old.behaves_like(new):
                continue
        if old != new:
            yield old, new
    for old in reversed(upstream_first(spec for spec in left.values() if isinstance(spec, RollupSpec))):
        yield old, None
    yield from ((spec, None) for spec in left.values() if isinstance(spec, FunctionSpec))


def _models_named_by(spec: RollupSpec, state: ProjectState) -> list[tuple[str, str]]:
    models = state.apps.get_models(include_auto_created=True)
    read = [model._meta for model in models if mentions(spec.query, model._meta.db_table.strip('"'))]
    return [(meta.app_label, str(meta.model_name)) for meta in read if meta.managed]


def _key(spec: Spec) -> str:
    return f"{type(spec).__name__} {Name.parse(spec.name)}"


def _provides(operation: Operation) -> bool:
    return isinstance(operation, _PROVIDERS)


def _is(change: Change) -> Callable[[Operation], bool]:
    return lambda operation: operation is change
