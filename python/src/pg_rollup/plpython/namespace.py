"""Writes the statements that make a function, and all that it uses, again in another interpreter.

Everything goes by its value, not by the text that made it: a constant that was read from a file is shipped as what was
read, and a decorated helper as the wrapper that it has become. The project's own functions go as source, and those of
libraries as imports. All share one namespace, so one name cannot have two values.
"""

import ast
import builtins
import functools
import importlib.util
import math
import re
import site
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

from pg_rollup.errors import RollupError
from pg_rollup.plpython.source import Node, bare_node, outer_names

RESERVED = {"args", "SD"}
# These reach names that no reading of the code can find.
DYNAMIC = {"eval", "exec", "globals", "locals", "vars"}
_LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
_CACHED = type(functools.cache(len))


class Namespace:
    def __init__(self, project: str, unwrap: Callable[[Any], Any]) -> None:
        self.statements: list[str] = []
        self.names: list[str] = []
        self._values: dict[str, Any] = {}
        self._project = project.partition(".")[0]
        self._unwrap = unwrap

    def expression(self, value: Any) -> str:
        value = self._unwrap(value)
        kind = type(value)
        if value is None or kind in (bool, int, str, bytes):
            return repr(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if kind in (list, tuple):
            items = "".join(f"{self.expression(item)}, " for item in value)
            return f"[{items}]" if kind is list else f"({items})"
        if kind in (set, frozenset):
            # Each process has its own order for a set of strings.
            return f"{kind.__name__}([{', '.join(sorted(map(self.expression, value)))}])"
        if kind is dict:
            return "{" + ", ".join(f"{self.expression(k)}: {self.expression(v)}" for k, v in value.items()) + "}"
        if kind is re.Pattern:
            return f"__import__('re').compile({value.pattern!r}, {value.flags})"
        if kind is ModuleType:
            return self._import(value.__name__)
        if self._is_own_function(value):
            return self._name_for(value)
        if kind is _CACHED and self._is_own_function(value.__wrapped__):
            options = self.expression(value.cache_parameters())
            return f"__import__('functools').lru_cache(**{options})({self.expression(value.__wrapped__)})"
        return self._from_library(value)

    def _from_library(self, value: Any) -> str:
        module, path = getattr(value, "__module__", None) or "", getattr(value, "__qualname__", "")
        if isinstance(value, type) and self._is_own(module):
            raise RollupError(
                f"{path} is a class of the project's own", "Use plain values, or define it inside the function."
            )
        if hasattr(value, "__wrapped__") and self._is_own(module):
            raise RollupError(f"{path} has a decorator from a library", "Apply that inside a helper.")
        found = functools.reduce(lambda at, part: getattr(at, part, None), path.split("."), sys.modules.get(module))
        if found is not None and found is value:
            return f"{self._import(module)}.{path}"
        if isinstance(value, MethodType | BuiltinMethodType):
            return f"{self.expression(value.__self__)}.{value.__name__}"
        # What pickle can make by one call, as a date, a Decimal or a time zone.
        try:
            make, arguments, *state = value.__reduce_ex__(2)
        except Exception:
            make, arguments, state = None, (), []
        if not callable(make) or any(part is not None for part in state):
            raise RollupError(
                f"a {type(value).__name__} cannot be written as code",
                "Make it on the server, in a helper with @functools.cache.",
            )
        return f"{self.expression(make)}({', '.join(map(self.expression, arguments))})"

    def _bind(self, name: str, value: Any) -> None:
        value = self._unwrap(value)
        if name in RESERVED:
            raise RollupError(f"PL/Python has its own use for the name {name}", "Rename it.")
        if name in self._values:
            if self._values[name] is not value and self.expression(self._values[name]) != self.expression(value):
                raise RollupError(f"the name {name} has two values among its helpers", "Rename one of them.")
            return
        twin = next((other for other in self.names if self._values[other] is value), None)
        self._values[name] = value
        if name in vars(builtins) and value is getattr(builtins, name) and not name.startswith("__"):
            return
        if self._is_own_function(value):
            statement = self._definition(name, value)
        elif twin and type(value) in (list, dict, set):
            statement = f"{name} = {twin}"
        else:
            try:
                statement = f"{name} = {self.expression(value)}"
            except RollupError as error:
                raise RollupError(f"it uses {name}, and {error}") from error
        self.names.append(name)
        self.statements.append(statement)

    def _name_for(self, function: FunctionType) -> str:
        for name in self.names:
            if self._values[name] is function:
                return name
        # A function that is still being written cannot be named yet, so it gets a second name.
        name = function.__code__.co_name
        if self._unwrap(function.__globals__.get(name)) is not function or name in self._values:
            name = f"_{name.strip('<>')}_{len(self._values)}"
        self._bind(name, function)
        return name

    def _definition(self, name: str, function: FunctionType) -> str:
        if set(vars(function)) - {"__wrapped__"}:
            raise RollupError(f"the function {name} has attributes", "Use variables of the module.")
        node = bare_node(function)
        closure = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        scope = vars(builtins) | function.__globals__ | {key: cell.cell_contents for key, cell in closure.items()}
        for outer in outer_names(node):
            if outer not in scope:
                raise RollupError(f"{name} uses {outer}, which is not defined", "Give it a value in the module.")
            if outer in DYNAMIC and scope[outer] is getattr(builtins, outer):
                raise RollupError(f"{name} calls {outer}(), which hides what it uses", "Name each helper in the code.")
            self._bind(outer, scope[outer])
        self._check_imports(node, scope)

        def parsed(value: Any) -> ast.expr:
            return ast.parse(self.expression(value), mode="eval").body

        keywords = function.__kwdefaults__ or {}
        node.args.defaults = [parsed(value) for value in function.__defaults__ or ()]
        node.args.kw_defaults = [parsed(keywords[a.arg]) if a.arg in keywords else None for a in node.args.kwonlyargs]
        if isinstance(node, ast.Lambda):
            return f"{name} = {ast.unparse(node)}"
        node.name = name
        return ast.unparse(node) + ("" if name == function.__name__ else f"\n{name}.__name__ = {function.__name__!r}")

    def _check_imports(self, node: Node, scope: dict[str, Any]) -> None:
        for inner in ast.walk(node):
            if isinstance(inner, ast.Import):
                for alias in inner.names:
                    self._import(alias.name)
            elif isinstance(inner, ast.ImportFrom):
                self._import(self._project if inner.level else str(inner.module))
            elif isinstance(inner, ast.Attribute):
                # Importing urllib does not bring urllib.parse.
                first, _, rest = ast.unparse(inner).partition(".")
                if isinstance(module := scope.get(first), ModuleType) and f"{module.__name__}.{rest}" in sys.modules:
                    self.statements.append(f"__import__({module.__name__ + '.' + rest!r})")

    def _import(self, module: str) -> str:
        if self._is_own(module):
            raise RollupError(
                f"the server cannot import {module}, a module of the project's own",
                f'Write "from {module} import ..." at the top of the file, so that what is used is shipped.',
            )
        return f"__import__('importlib').import_module({module!r})" if "." in module else f"__import__({module!r})"

    def _is_own_function(self, value: Any) -> bool:
        return isinstance(value, FunctionType) and self._is_own(value.__globals__.get("__name__", self._project))

    def _is_own(self, module: str) -> bool:
        top = module.partition(".")[0]
        if top in (self._project, "__main__"):
            return True
        if top in sys.stdlib_module_names:
            return False
        spec = importlib.util.find_spec(top)
        places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
        return any(not any(Path(place).is_relative_to(folder) for folder in _LIBRARIES) for place in places)
