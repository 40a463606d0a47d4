"""The command `pg-rollup`."""
