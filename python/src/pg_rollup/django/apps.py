from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules

from pg_rollup.django import database


class RollupConfig(AppConfig):
    name = "pg_rollup.django"
    label = "pg_rollup"

    def ready(self) -> None:
        autodiscover_modules("rollups")
        connection_created.connect(database.flush_rollups_too)
        post_migrate.connect(database.create_unmigrated, sender=self)
