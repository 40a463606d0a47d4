"""The body of a shipped function, and when two bodies do the same.

PL/Python gives each function its own globals. The first call in a session fills them, and notes that in `SD`.
"""

import ast
import builtins
import textwrap
from collections.abc import Callable
from typing import Any

from pg_rollup.errors import RollupError
from pg_rollup.plpython.namespace import RESERVED, Namespace
from pg_rollup.plpython.signature import Signature

HEADING = "# Shipped by pg-rollup.\n"
_READY = "\n    SD['ready'] = True\n"


def make(python: Callable[..., Any], signature: Signature, unwrap: Callable[[Any], Any]) -> str:
    namespace = Namespace(python.__module__, unwrap)
    try:
        entry = namespace.expression(python)
    except RecursionError as error:
        raise RollupError("a value that it uses contains itself", "Make that value inside a helper.") from error

    call = []
    arguments = []
    for position, parameter in enumerate(signature.parameters):
        given = f"args[{position}]"
        if not parameter.takes_none:
            call.append(f"if {given} is None:\n    return None")
        arguments.append(_converted(given, parameter.to_python))
    call.append(f"_result = {entry}({', '.join(arguments)})")
    call.append(f"return {_converted('_result', signature.result.to_sql)}")

    set_up = textwrap.indent("\n".join(dict.fromkeys(namespace.statements)), "    ")
    return f"{HEADING}global {', '.join(namespace.names)}\nif not SD:\n{set_up}{_READY}" + "\n".join(call) + "\n"


def set_up_of(body: str) -> str:
    """The part that imports and defines, without the call."""
    return body.partition(_READY)[0] if body.startswith(HEADING) else "pass"


def meaning(body: str) -> str:
    """The same for two bodies that differ only in layout, or in the names of their variables and helpers."""
    if not body.startswith(HEADING):
        return body
    tree = ast.parse(body)
    names = {ast.Name: "id", ast.arg: "arg", ast.FunctionDef: "name"}
    # A word that occurs in any other role may be reached by its spelling: as a keyword, an attribute or a string.
    fixed = RESERVED | set(vars(builtins))
    for node in ast.walk(tree):
        if type(node) not in names:
            fixed.update(value for _, value in ast.iter_fields(node) if isinstance(value, str))
        if isinstance(node, ast.ClassDef) or _spells_names(node):
            return ast.dump(tree)

    numbers: dict[str, str] = {}

    def numbered(name: str) -> str:
        return name if name in fixed else numbers.setdefault(name, str(len(numbers)))

    for node in ast.walk(tree):
        if attribute := names.get(type(node)):
            setattr(node, attribute, numbered(getattr(node, attribute)))
        elif isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [numbered(name) for name in node.names]
    return ast.dump(tree)


def _spells_names(node: ast.AST) -> bool:
    reads_name = isinstance(node, ast.Attribute) and node.attr == "__name__" and isinstance(node.ctx, ast.Load)
    return reads_name or (isinstance(node, ast.keyword) and node.arg is None and not isinstance(node.value, ast.Dict))


def _converted(value: str, conversion: str) -> str:
    return value if conversion == "{}" else f"None if {value} is None else {conversion.format(value)}"
