{# The post hook of a model or seed that rollups read. #}
{% macro keep_rollups() %}
  {# As post_hook=rollup.keep_rollups(), without quotes, it is called while dbt parses. #}
  {% if not execute %}
    {{ return('{{ rollup.keep_rollups() }}') }}
  {% endif %}
  {% if config.get('materialized') == 'rollup' or not rollup.has_extension() %}
    {{ return('') }}
  {% endif %}
  {% do rollup.refuse_sealed_loss() %}

  {% set held = rollup.find(rollup.held_relation()) %}
  {% set backup = rollup.find(make_backup_relation(this, 'table')) %}
  {% if held %}
    {% do rollup.hand_over(held) %}
    {% do adapter.drop_relation(held) %}
  {% elif backup and rollup.is_read_by_rollups(backup) %}
    {% if rollup.are_same_views(backup, this) %}
      {% do rollup.swap_back(backup) %}
    {% else %}
      {% do rollup.hand_over(backup) %}
    {% endif %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{# The pre hook of a seed or a materialized view, whose old build dbt drops before any post hook runs. It sets that
   aside for keep_rollups, and gives dbt an empty one to drop. #}
{% macro hold_rollups() %}
  {% if not execute %}
    {{ return('{{ rollup.hold_rollups() }}') }}
  {% endif %}
  {% if not rollup.has_hook(model, 'post-hook', 'keep_rollups') %}
    {% do rollup.refuse('the pre hook rollup.hold_rollups() does not work alone',
                        'Give ' ~ model.name ~ ' ' ~ rollup.configs_for(model)) %}
  {% endif %}
  {% set old = rollup.find(this) if rollup.is_dropped_early(model) and rollup.has_extension() else none %}
  {% if old and rollup.is_replaced(model, old.type) and rollup.is_read_by_rollups(old) %}
    {% do rollup.rename(old, rollup.held_relation()) %}
    {% do run_query('create ' ~ old.type | replace('_', ' ') ~ ' ' ~ old ~ ' as select') %}
    {% do rollup.keep_readers_cached(old) %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{# It ends like dbt's own name, which the server refuses to a rollup with seals. #}
{% macro held_relation() %}
  {{ return(make_backup_relation(this, 'table', '__held__dbt_backup')) }}
{% endmacro %}


{# An incremental model or a snapshot retypes a column by dropping it with CASCADE. The error undoes that. #}
{% macro refuse_sealed_loss() %}
  {% set made_just_now %}
    oid in (select relation from pg_locks where pid = pg_backend_pid() and mode = 'AccessExclusiveLock')
  {% endset %}
  {% for table in rollup.rescued_tables(made_just_now) %}
    {% do rollup.refuse(
        'cannot build ' ~ this ~ ', because that would drop rollup ' ~ table.rollup ~ ', which has seals',
        'dbt drops a column to change its type. Change it yourself with ALTER TABLE, or run with --full-refresh.') %}
  {% endfor %}
{% endmacro %}


{# Only a hook inside the transaction counts: one after the commit comes after the drop. #}
{% macro has_hook(node, kind, macro_name) %}
  {% for hook in node.config.get(kind, []) if hook.transaction and macro_name in hook.sql %}
    {{ return(true) }}
  {% endfor %}
  {{ return(false) }}
{% endmacro %}


{% macro is_dropped_early(node) %}
  {{ return(node.config.materialized in ('seed', 'materialized_view')) }}
{% endmacro %}


{# Its first batch drops the old build, and only its last one runs the post hooks. #}
{% macro is_batched(node) %}
  {{ return(node.config.materialized == 'incremental' and node.config.get('incremental_strategy') == 'microbatch') }}
{% endmacro %}


{% macro keeps_rollups(node) %}
  {{ return(rollup.has_hook(node, 'post-hook', 'keep_rollups') and not rollup.is_batched(node)
            and (not rollup.is_dropped_early(node) or rollup.has_hook(node, 'pre-hook', 'hold_rollups'))) }}
{% endmacro %}


{% macro configs_for(node) %}
  {% if rollup.is_batched(node) %}
    {{ return('full_refresh=false.') }}
  {% endif %}
  {{ return(('pre_hook="{{ rollup.hold_rollups() }}" and ' if rollup.is_dropped_early(node) else '')
            ~ 'post_hook="{{ rollup.keep_rollups() }}".') }}
{% endmacro %}


{# Whether dbt puts a new relation in the place of one of this type. A materialization that is not known here may. #}
{% macro is_replaced(node, type) %}
  {% set full = node.config.full_refresh if node.config.get('full_refresh') is not none else flags.FULL_REFRESH %}
  {{ return({'snapshot': false,
             'seed': full,
             'incremental': full or type == 'view',
             'materialized_view': full or type != 'materialized_view'}.get(node.config.materialized, true)) }}
{% endmacro %}
