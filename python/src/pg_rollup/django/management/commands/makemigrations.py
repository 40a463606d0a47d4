from typing import Any

from django.core.management import CommandError
from django.core.management.commands import makemigrations

from pg_rollup.django.autodetector import RollupAutodetector
from pg_rollup.errors import RollupError


class Command(makemigrations.Command):
    autodetector = RollupAutodetector

    def handle(self, *labels: Any, **options: Any) -> None:
        try:
            super().handle(*labels, **options)
        except RollupError as error:
            raise CommandError(error) from error
