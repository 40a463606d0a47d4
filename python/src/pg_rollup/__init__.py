"""Rollups of a PostgreSQL database, defined in Python."""

from pg_rollup.definitions import Function, Rollup, function, rollup
from pg_rollup.errors import RollupError
from pg_rollup.planning import Plan, Step, apply, plan

__all__ = ["Function", "Plan", "Rollup", "RollupError", "Step", "apply", "function", "plan", "rollup"]
