"""Rollups of a PostgreSQL database, defined in Python."""
