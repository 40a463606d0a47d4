"""Finds a function's code in its file, and strips what does not run."""

import ast
import inspect
import symtable
from collections.abc import Iterator
from types import FunctionType

from pg_rollup.errors import RollupError

Node = ast.FunctionDef | ast.Lambda


def bare_node(function: FunctionType) -> Node:
    """Without decorators, docstrings or annotations. Defaults stay, for the caller to replace by their values."""
    code = function.__code__
    try:
        lines, _ = inspect.findsource(code)
    except OSError as error:
        raise RollupError(f"the source of {code.co_name} cannot be found", "Define it in a file.") from error
    found = [
        node
        for node in ast.walk(ast.parse("".join(lines)))
        if isinstance(node, Node)
        and getattr(node, "name", "<lambda>") == code.co_name
        and [*getattr(node, "decorator_list", []), node][0].lineno == code.co_firstlineno
    ]
    if len(found) != 1:
        raise RollupError(
            f"the source of {code.co_name} at line {code.co_firstlineno} cannot be told",
            "Use a plain def, or give each lambda a line of its own.",
        )
    if isinstance(found[0], ast.FunctionDef):
        found[0].decorator_list = []
    _Stripper().visit(found[0])
    return found[0]


def outer_names(node: Node) -> list[str]:
    """The names that the function takes from its module, its closure or the builtins."""

    def within(table: symtable.SymbolTable) -> Iterator[str]:
        yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global())
        for child in table.get_children():
            yield from within(child)

    try:
        module = symtable.symtable(ast.unparse(node), "<function>", "exec")
    except SyntaxError as error:
        raise RollupError(f"it cannot stand alone: {error.msg}", "Use a variable of the module.") from error
    return list(dict.fromkeys(name for table in module.get_children() for name in within(table)))


class _Stripper(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.arg:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        # A class's annotations may be its fields. PL/Python would indent the lines of a docstring.
        for inner in ast.walk(node):
            if isinstance(inner, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(inner) is not None:
                inner.body[0] = ast.Pass()
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is None:
            return ast.Pass()
        return ast.copy_location(ast.Assign([node.target], self.visit(node.value)), node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        body = getattr(node, "body", None)
        if isinstance(body, list):
            body[:] = [statement for statement in body if not _does_nothing(statement)] or [ast.Pass()]
        return node


def _does_nothing(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or isinstance(statement, ast.Pass)
