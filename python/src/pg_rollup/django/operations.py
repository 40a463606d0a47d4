"""Migration operations. Each holds SQL text, and all that it needs to be reversed."""

from typing import Any, ClassVar

from django.db import ProgrammingError, router, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.operations.base import Operation, OperationCategory
from django.db.migrations.state import ProjectState
from django.utils.text import slugify

from pg_rollup.specs import FunctionSpec, RollupSpec, Spec, definition_of, transition


class Change(Operation):
    """Takes a rollup or a function from one definition to another. None means that it does not exist."""

    kind: ClassVar[type[Spec]]
    verb: ClassVar[str]
    old: Spec | None = None
    new: Spec | None = None
    spec: Spec

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        pass

    def database_forwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        for statement in self._statements(app_label, schema_editor, self.old, self.new):
            schema_editor.execute(statement, params=None)

    def database_backwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        statements = self._statements(app_label, schema_editor, self.new, self.old)
        try:
            with transaction.atomic(schema_editor.connection.alias):
                for statement in statements:
                    schema_editor.execute(statement, params=None)
        except ProgrammingError:
            # The old query may use a name that an earlier operation changed, and that is not back yet.
            schema_editor.deferred_sql.extend(statements)

    def describe(self) -> str:
        return f"{self.verb} {self.spec}"

    @property
    def migration_name_fragment(self) -> str:
        return slugify(self.describe().replace(".", " ")).replace("-", "_")

    def _statements(self, app: str, editor: BaseDatabaseSchemaEditor, old: Spec | None, new: Spec | None) -> list[str]:
        is_meant = editor.connection.vendor == "postgresql" and router.allow_migrate(editor.connection.alias, app)
        return transition(old, new) if is_meant else []


class _Create(Change):
    verb, category = "Create", OperationCategory.ADDITION

    def __init__(self, name: str, definition: dict[str, Any]) -> None:
        self.new = self.spec = self.kind(name, **definition)


class _Drop(Change):
    verb, category = "Drop", OperationCategory.REMOVAL

    def __init__(self, name: str, previous: dict[str, Any]) -> None:
        self.old = self.spec = self.kind(name, **previous)


class _Replace(Change):
    verb, category = "Replace", OperationCategory.ALTERATION

    def __init__(self, name: str, definition: dict[str, Any], previous: dict[str, Any]) -> None:
        self.new = self.spec = self.kind(name, **definition)
        self.old = self.kind(name, **previous)


class CreateRollup(_Create):
    """`definition` has the `query`, and any options of `rollup.create`."""

    kind = RollupSpec


class ReplaceRollup(_Replace):
    """`previous` is the definition to go back to."""

    kind = RollupSpec


class DropRollup(_Drop):
    """Fails if the rollup has seals."""

    kind = RollupSpec


class CreateFunction(_Create):
    kind = FunctionSpec


class ReplaceFunction(_Replace):
    kind = FunctionSpec


class DropFunction(_Drop):
    kind = FunctionSpec


def operation_for(old: Spec | None, new: Spec | None) -> Change:
    is_rollup = isinstance(new or old, RollupSpec)
    if old and new:
        replace = ReplaceRollup if is_rollup else ReplaceFunction
        return replace(new.name, definition_of(new), definition_of(old))
    if new:
        return (CreateRollup if is_rollup else CreateFunction)(new.name, definition_of(new))
    assert old is not None
    return (DropRollup if is_rollup else DropFunction)(old.name, definition_of(old))
