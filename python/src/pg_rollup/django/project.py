"""Finds the project's definitions, and the application that each belongs to."""

from django.apps import apps

from pg_rollup.definitions import Rollup, declared, functions_named_by, specs_of
from pg_rollup.quoting import Name
from pg_rollup.specs import RollupSpec, Spec, names, upstream_first


def declared_specs(labels: set[str]) -> dict[Spec, str]:
    """Those of these applications, each with its label, in the order of creation. A function goes with a caller."""
    homes = {
        each: app.label
        for each in declared
        if isinstance(each, Rollup)
        and (app := apps.get_containing_app_config(each.python.__module__))
        and app.label in labels
    }
    owners = dict(zip(specs_of(homes), homes.values(), strict=True))
    rollups = upstream_first(spec for spec in owners if isinstance(spec, RollupSpec))
    functions: dict[Spec, str] = {
        function: next(owners[spec] for spec in rollups if names(spec, Name.parse(function.name)))
        for function in functions_named_by(rollups)
    }
    return functions | {spec: owners[spec] for spec in rollups}
