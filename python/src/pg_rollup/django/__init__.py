"""The Django application. Add `"pg_rollup.django"` to `INSTALLED_APPS`."""
