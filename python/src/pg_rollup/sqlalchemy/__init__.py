"""Rollups as SQLAlchemy tables, which `create_all` and `drop_all` know about."""

from pg_rollup.sqlalchemy.metadata import register
from pg_rollup.sqlalchemy.tables import live_table, reflect, table

__all__ = ["live_table", "reflect", "register", "table"]
