{# Text as an SQL constant, whatever it holds and however standard_conforming_strings is set. #}
{% macro literal(value) %}
  {% set text = value | string %}
  {% if "'" not in text and '\\' not in text %}
    {{ return("'" ~ text ~ "'") }}
  {% endif %}
  {# No text holds its own hash. #}
  {% set tag = '$q' ~ (local_md5(text) if '$q' in text else '') ~ '$' %}
  {{ return(tag ~ text ~ tag) }}
{% endmacro %}


{# A relation's name, as a constant for the server to parse. #}
{% macro name_of(relation) %}
  {{ return(rollup.literal(relation.include(database=false).render())) }}
{% endmacro %}


{# A query's rows as dictionaries. They come as JSON, since dbt would guess at the types of columns. #}
{% macro rows(query) %}
  {{ return(fromjson(run_query("select coalesce(json_agg(q), '[]')::text from (" ~ query ~ "\n) q")[0][0])) }}
{% endmacro %}


{% macro value(expression) %}
  {{ return(rollup.rows('select (' ~ expression ~ ') as value')[0].value) }}
{% endmacro %}


{# What follows FROM, for the model's rows in one of the extension's views. #}
{% macro own_rows(view) %}
  {{ return('rollup.' ~ view ~ ' where name = ' ~ rollup.name_of(this) ~ '::regclass') }}
{% endmacro %}


{# The relation of that name as it is now, or none. dbt's cache misses what the extension drops. #}
{% macro find(relation) %}
  {% set oid = 'to_regclass(' ~ rollup.name_of(relation) ~ ')' %}
  {% set kind = rollup.value('select relkind from pg_class where oid = ' ~ oid) %}
  {% set type = {'v': 'view', 'm': 'materialized_view'}.get(kind, 'table') %}
  {{ return(relation.incorporate(type=type) if kind else none) }}
{% endmacro %}


{# Renames it in the database, and not in dbt's cache. #}
{% macro rename(relation, new) %}
  {% do run_query('alter table ' ~ relation ~ ' rename to ' ~ new.include(database=false, schema=false)) %}
{% endmacro %}


{% macro has_extension() %}
  {% if target.type != 'postgres' %}
    {{ return(false) }}
  {% endif %}
  {% set version = rollup.value("select extversion from pg_extension where extname = 'rollup'") %}
  {% if version == '0.1' %}
    {% do rollup.refuse('the extension "rollup" is version 0.1, and its dbt package needs 0.2',
                        'Run ALTER EXTENSION rollup UPDATE as a superuser.') %}
  {% endif %}
  {{ return(version is not none) }}
{% endmacro %}


{% macro refuse(cause, hint) %}
  {% do exceptions.raise_compiler_error(cause ~ '\nHINT:  ' ~ hint) %}
{% endmacro %}
