from typing import Any

from django.core.management.commands import migrate
from django.db import connections

from pg_rollup.django.autodetector import RollupAutodetector
from pg_rollup.django.database import refusing_cascades


class Command(migrate.Command):
    autodetector = RollupAutodetector

    def handle(self, *labels: Any, **options: Any) -> None:
        with refusing_cascades(connections[options["database"]]):
            super().handle(*labels, **options)
