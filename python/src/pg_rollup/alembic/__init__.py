"""Importing this in `env.py` gives Alembic the operations for rollups, and has autogenerate write them."""

from pg_rollup.alembic import autogenerate, operations

__all__ = ["autogenerate", "operations"]
