"""Reads from the migrations which rollups and functions they have made. Only those are ever proposed for dropping."""

import ast
from pathlib import Path

from alembic.script import ScriptDirectory

from pg_rollup.specs import FunctionSpec, RollupSpec, Spec

_KINDS: dict[str, type[Spec]] = {"rollup": RollupSpec, "python_function": FunctionSpec}


def made_by(scripts: ScriptDirectory | None) -> list[Spec]:
    """The last definition of each. A call whose arguments are not plain values is passed over."""
    made: dict[tuple[str, str], Spec] = {}
    for revision in reversed(list(scripts.walk_revisions() if scripts else ())):
        for call in _calls_in_upgrade(Path(revision.path)):
            verb, _, kind = getattr(call.func, "attr", "").partition("_")
            if verb not in ("create", "replace", "drop") or kind not in _KINDS:
                continue
            try:
                given = [ast.literal_eval(argument) for argument in call.args]
                keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
            except ValueError:
                continue
            key = kind, given[0] if given else keywords["name"]
            if verb == "drop":
                made.pop(key, None)
            else:
                made[key] = _KINDS[kind](*given, **keywords)
    return list(made.values())


def _calls_in_upgrade(file: Path) -> list[ast.Call]:
    module = ast.parse(file.read_bytes())
    upgrades = [node for node in module.body if isinstance(node, ast.FunctionDef) and node.name.startswith("upgrade")]
    return [node for upgrade in upgrades for node in ast.walk(upgrade) if isinstance(node, ast.Call)]
