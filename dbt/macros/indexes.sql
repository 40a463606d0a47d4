{# The config "indexes", as statements by the name of the index. dbt's own names hold the time, which suits a table that
   is new at each run. These follow the definition alone, so an index that has not changed stays. #}
{% macro wanted_indexes() %}
  {% set statements = {} %}
  {% for given in config.get('indexes') or [] %}
    {% set index = adapter.parse_index(given) %}
    {% set unique = 'unique ' if index.unique else '' %}
    {% set body = 'on ' ~ this.include(database=false) ~ ' using ' ~ (index.type or 'btree')
                  ~ ' (' ~ index.columns | join(', ') ~ ')' %}
    {% set name = 'dbt_' ~ local_md5(unique ~ body) %}
    {% do statements.update({name: 'create ' ~ unique ~ 'index ' ~ name ~ ' ' ~ body}) %}
  {% endfor %}
  {{ return(statements) }}
{% endmacro %}


{# Those that the package has made. The rollup's own and those made by hand are left alone. #}
{% macro present_indexes() %}
  {% set query %}
    select relname as name, indexrelid::regclass as qualified from pg_index join pg_class c on c.oid = indexrelid
    where indrelid = {{ rollup.name_of(this) }}::regclass and relname ~ '^dbt_[0-9a-f]{32}$'
  {% endset %}
  {{ return(rollup.rows(query)) }}
{% endmacro %}


{% macro drop_unwanted_indexes() %}
  {% set wanted = rollup.wanted_indexes() %}
  {% for index in rollup.present_indexes() if index.name not in wanted %}
    {% do run_query('drop index ' ~ index.qualified) %}
  {% endfor %}
{% endmacro %}


{% macro create_missing_indexes() %}
  {% set present = rollup.present_indexes() | map(attribute='name') | list %}
  {% for name, create in rollup.wanted_indexes().items() if name not in present %}
    {% do run_query(create) %}
  {% endfor %}
{% endmacro %}
