{# A rollup is changed in place and never swapped, so that its seals, its readers and its pending changes stay. #}
{% materialization rollup, adapter='postgres' %}
  {% set table = this.incorporate(type='table') %}
  {% if not rollup.has_extension() %}
    {% do rollup.refuse('the database lacks the extension "rollup"',
                        'Run CREATE EXTENSION rollup there, as a superuser.') %}
  {% endif %}

  {{ run_hooks(pre_hooks, inside_transaction=False) }}
  {# With "autocommit" in the profile, dbt sends neither BEGIN nor COMMIT. A refusal must still undo everything. #}
  {% do adapter.execute('begin' if target.get('autocommit') else 'select', auto_begin=true) %}
  {{ run_hooks(pre_hooks, inside_transaction=True) }}
  {% if config.get('sql_header') %}
    {% do run_query(config.get('sql_header')) %}
  {% endif %}
  {% if config.get('contract').enforced %}
    {{ get_assert_columns_equivalent(sql) }}
  {% endif %}

  {% set old = rollup.find(this) %}
  {% set populates = rollup.value(rollup.literal(rollup.option('populate', true)) ~ '::boolean') %}
  {% set action = rollup.action_for(old) %}
  {% if action != 'CREATE' %}
    {% do rollup.drop_unwanted_indexes() %}
  {% endif %}
  {% if action == 'CREATE' %}
    {% do rollup.create_rollup(old) %}
  {% elif action == 'REPLACE' %}
    {% do rollup.replace_query() %}
  {% elif action == 'ALTER' %}
    {% do rollup.define([]) %}
  {% else %}
    {% do rollup.refresh_rollup() %}
  {% endif %}

  {# With capture from the WAL, or above READ COMMITTED, the server may leave the rows to a later transaction. #}
  {% set is_behind = action == 'ALTER' %}
  {% if action in ('CREATE', 'REPLACE') %}
    {% set is_filled = rollup.value('select last_refresh_at >= now() from ' ~ rollup.own_rows('status')) %}
    {% set is_behind = populates and not is_filled %}
    {% do rollup.tell_if_full() %}
  {% endif %}

  {% do rollup.create_missing_indexes() %}
  {% do rollup.apply_rollup_grants(table, should_revoke=action != 'CREATE') %}
  {% do persist_docs(table, model) %}
  {{ run_hooks(post_hooks, inside_transaction=True) }}
  {% do rollup.commit() %}

  {% if is_behind %}
    {% do rollup.refresh_rollup() %}
    {% do rollup.commit() %}
  {% endif %}
  {{ run_hooks(post_hooks, inside_transaction=False) }}

  {% if action != 'REFRESH' %}
    {% do store_raw_result('main', message=action, code=action, rows_affected=-1) %}
  {% endif %}
  {{ return({'relations': [table, rollup.live(table)]}) }}
{% endmaterialization %}


{# CREATE a rollup, REPLACE its query, ALTER its options, or only REFRESH it. #}
{% macro action_for(old) %}
  {% if old is none or not rollup.value('exists (select from ' ~ rollup.own_rows('status') ~ ')') %}
    {{ return('CREATE') }}
  {% endif %}
  {% set changes = rollup.value('rollup.would_change(' ~ rollup.arguments_sql() ~ ')') %}
  {{ return('REPLACE' if 'query' in changes or 'lineage' in changes else 'ALTER' if changes else 'REFRESH') }}
{% endmacro %}


{% macro refresh_rollup() %}
  {% set asked = 'full' if should_full_refresh() else 'auto' %}
  {% call statement('main', fetch_result=true) -%}
    select method, rows_written from rollup.refresh({{ rollup.name_of(this) }}, '{{ asked }}')
  {%- endcall %}
  {% set method, written = load_result('main').table[0].values() %}
  {% do store_raw_result('main', message='REFRESH ' ~ method ~ ' ' ~ written, code='REFRESH',
                         rows_affected=written | int) %}
{% endmacro %}


{# Whoever may read the table may read its live view. #}
{% macro apply_rollup_grants(table, should_revoke) %}
  {% set grants = config.get('grants') or {} %}
  {% do apply_grants(table, grants, should_revoke=should_revoke) %}
  {% if grants %}
    {% set readers = [] %}
    {% for privilege, grantees in grants.items() if privilege | lower in ('select', 'all', 'all privileges') %}
      {% do readers.extend(grantees) %}
    {% endfor %}
    {% do apply_grants(rollup.live(table), {'select': readers}, should_revoke=should_revoke) %}
  {% endif %}
{% endmacro %}


{% macro commit() %}
  {% do adapter.commit() %}
  {% if target.get('autocommit') %}
    {% do run_query('commit') %}
  {% endif %}
{% endmacro %}
