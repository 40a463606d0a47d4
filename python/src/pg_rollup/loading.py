"""Imports a file of definitions."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path

from pg_rollup.definitions import Definition, declared
from pg_rollup.errors import RollupError, from_user_code


def load(target: str) -> list[Definition]:
    """The definitions that importing this path or module makes, with those of the modules that it imports."""
    path = Path(target).resolve()
    is_path = target.endswith(".py") or path.is_file() or not all(map(str.isidentifier, target.split(".")))
    if is_path and path.is_dir():
        path /= "__init__.py"
    if is_path and not path.is_file():
        raise RollupError(f"there is no file {target}", "Give a path such as summaries.py, or a module's name.")
    # Python takes a compiled file for current if the source has the same size and was saved in the same second.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path.cwd()))
    known = len(declared)
    try:
        if "DJANGO_SETTINGS_MODULE" in os.environ:
            importlib.import_module("django").setup()
        _import_path(path) if is_path else importlib.import_module(target)
    except (Exception, SystemExit) as error:
        raise from_user_code(error, f"cannot load {target}", str(path)) from error
    if not declared[known:]:
        raise RollupError(f"{target} defines no rollup", "Decorate a function with @pg_rollup.rollup.")
    return declared[known:]


def _import_path(path: Path) -> None:
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(root))
    if root != path.parent:
        importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"))
        return
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_definitions"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(sys.modules[name])
