"""`op.create_rollup` and the others: what they run, how they are reversed, and how they are written."""

from dataclasses import dataclass
from typing import Any

from alembic.autogenerate import renderers
from alembic.autogenerate.api import AutogenContext
from alembic.operations import MigrateOperation, Operations

from pg_rollup.specs import FunctionSpec, RollupSpec, Spec, definition_of, transition
from pg_rollup.sqlalchemy.metadata import catalog_of


@Operations.register_operation("create_rollup")
@Operations.register_operation("replace_rollup")
@Operations.register_operation("drop_rollup")
@Operations.register_operation("create_python_function")
@Operations.register_operation("replace_python_function")
@Operations.register_operation("drop_python_function")
@dataclass(eq=False)
class ChangeOp(MigrateOperation):
    """Takes a rollup or a function from one definition to another. None means that it does not exist."""

    old: Spec | None
    new: Spec | None

    @classmethod
    def create_rollup(cls, operations: Operations, name: str, query: str, **options: Any) -> None:
        """Takes the options of `rollup.create`."""
        operations.invoke(cls(None, RollupSpec(name, query, **options)))

    @classmethod
    def replace_rollup(cls, operations: Operations, name: str, query: str, **options: Any) -> None:
        """The same, with `replace => true`."""
        spec = RollupSpec(name, query, **options)
        operations.invoke(cls(spec, spec))

    @classmethod
    def drop_rollup(cls, operations: Operations, name: str) -> None:
        """Fails if the rollup has seals."""
        operations.invoke(cls(RollupSpec(name, ""), None))

    @classmethod
    def create_python_function(cls, operations: Operations, name: str, body: str, **options: Any) -> None:
        """Takes `arguments`, `returns` and `immutable`."""
        operations.invoke(cls(None, FunctionSpec(name, body, **options)))

    @classmethod
    def replace_python_function(cls, operations: Operations, name: str, body: str, **options: Any) -> None:
        """The same, for a function that exists."""
        spec = FunctionSpec(name, body, **options)
        operations.invoke(cls(spec, spec))

    @classmethod
    def drop_python_function(cls, operations: Operations, name: str, arguments: str) -> None:
        """Fails while a rollup calls the function."""
        operations.invoke(cls(FunctionSpec(name, "", arguments, ""), None))

    def reverse(self) -> "ChangeOp":
        return ChangeOp(self.new, self.old)

    def to_diff_tuple(self) -> tuple[str, str]:
        return self.method, self.spec.name

    @property
    def spec(self) -> Spec:
        spec = self.new or self.old
        assert spec is not None
        return spec

    @property
    def method(self) -> str:
        verb = "drop" if self.new is None else "create" if self.old is None else "replace"
        return f"{verb}_{'rollup' if isinstance(self.spec, RollupSpec) else 'python_function'}"


@Operations.implementation_for(ChangeOp)
def _run(operations: Operations, change: ChangeOp) -> None:
    context = operations.get_context()
    # op.execute would take ":name" for a parameter, and turn tabs into spaces in a script.
    for statement in transition(change.old, change.new):
        if context.as_sql:
            context.impl.static_output(statement + ";")
        else:
            catalog_of(operations.get_bind()).run(statement)


@renderers.dispatch_for(ChangeOp)
def _write(context: AutogenContext, change: ChangeOp) -> str:
    call = f"{context.opts['alembic_module_prefix'] or ''}{change.method}"
    arguments = definition_of(change.spec)
    name = repr(change.spec.name)
    if change.new is None:
        return f"{call}({name}, {arguments['arguments']!r})" if "arguments" in arguments else f"{call}({name})"
    text = arguments.pop("query" if "query" in arguments else "body")
    lines = [f"{name},", *map(repr, text.splitlines(keepends=True) or [""])]
    lines[-1] += ","
    lines += [f"{key}={value!r}," for key, value in arguments.items()]
    return f"{call}(\n" + "".join(f"    {line}\n" for line in lines) + ")"
