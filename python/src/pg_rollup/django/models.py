"""A model for a rollup. The server refuses every write to it."""

from typing import Any, ClassVar

from django.core import checks
from django.db import connections, models, router
from django.db.models.signals import class_prepared
from django.db.models.sql import Query
from django.db.models.sql.datastructures import BaseTable
from django.dispatch import receiver

from pg_rollup.definitions import Rollup


class _LiveTable(BaseTable):
    def as_sql(self, compiler: Any, connection: Any) -> Any:
        model = compiler.query.model
        if self.table_name != model._meta.db_table:
            return super().as_sql(compiler, connection)
        view = model.rollup.name.live.sql.replace("%", "%%")
        return f"{view} {compiler.quote_name_unless_alias(self.table_alias)}", []


class _LiveQuery(Query):
    base_table_class = _LiveTable


class RollupManager(models.Manager[Any]):
    def refresh(self, method: str = "auto") -> None:
        """Brings the table up to date, by `rollup.refresh`."""
        with connections[self._db or router.db_for_write(self.model)].cursor() as cursor:
            cursor.execute("SELECT rollup.refresh(%s, %s)", [self.model.rollup.name.sql, method])


class LiveManager(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        query = _LiveQuery(self.model)
        # A name with a schema could not be the view's alias, so the table gets one as it would in a subquery.
        query.change_aliases({str(query.get_initial_alias()): "live"})
        return models.QuerySet(self.model, query=query, using=self._db)


class RollupModel(models.Model):
    """Set `rollup` to a definition, and declare its columns. `objects` reads the table, and `live` the live view."""

    rollup: ClassVar[Rollup]

    objects = RollupManager()
    live = LiveManager()

    class Meta:
        abstract = True

    @classmethod
    def check(cls, **options: Any) -> list[checks.CheckMessage]:
        problems = []
        if not isinstance(getattr(cls, "rollup", None), Rollup):
            problems.append(("names no rollup", "Set its attribute rollup to a function with @pg_rollup.rollup."))
        if cls._meta.pk.auto_created:
            problems.append(("has no primary key", "Give it the group keys: pk = models.CompositePrimaryKey(...)."))
        for field in cls._meta.fields:
            if field.remote_field and field.remote_field.on_delete is not models.DO_NOTHING:
                problems.append((f"would be written through {field.name}", "Use on_delete=models.DO_NOTHING."))
        errors = [checks.Error(f"The model {cause}.", hint, cls, "pg_rollup.E001") for cause, hint in problems]
        return [*super().check(**options), *errors]


@receiver(class_prepared)
def _name_the_table(sender: type[models.Model], **_: Any) -> None:
    """Sets what a subclass's own Meta could otherwise forget."""
    if issubclass(sender, RollupModel) and isinstance(getattr(sender, "rollup", None), Rollup):
        name = sender.rollup.name
        # Django leaves a name alone if it is quoted. It has no other way to name a schema.
        table = name.sql if name.schema or '"' in name.name else name.name
        for option, value in {"managed": False, "db_table": table.replace("%", "%%")}.items():
            setattr(sender._meta, option, value)
            sender._meta.original_attrs[option] = value
