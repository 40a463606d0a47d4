{# A config of the model, given plainly or under "meta", where dbt prefers those that are not its own. #}
{% macro option(name, default) %}
  {% for configs in (model.config, model.config.get('meta') or {}) if configs.get(name) is not none %}
    {{ return(configs[name]) }}
  {% endfor %}
  {{ return(default) }}
{% endmacro %}


{# The arguments that rollup.create and rollup.would_change share. #}
{% macro arguments_sql() %}
  {% set arguments = [rollup.name_of(this), rollup.literal(sql)] %}
  {% for name, default in (('refresh', 'eager'), ('capture', 'trigger'), ('lineage', false)) %}
    {% do arguments.append(name ~ ' => ' ~ rollup.literal(rollup.option(name, default))) %}
  {% endfor %}
  {{ return(arguments | join(', ')) }}
{% endmacro %}


{% macro define(dependents) %}
  {% set populate = rollup.literal(rollup.option('populate', true)) %}
  {% set create = 'rollup.create(' ~ rollup.arguments_sql() ~ ', populate => ' ~ populate ~ ', replace => true)' %}
  {% call statement('main') -%}
    {{ rollup.making_room_sql(create, dependents) }}
  {%- endcall %}
{% endmacro %}


{# `old` is a table or a view that has the name now, or none. #}
{% macro create_rollup(old) %}
  {% set name = "(select format('%I.%I', p[1], p[2]) from parse_ident(" ~ rollup.name_of(this) ~ ') p)' %}
  {% for table in rollup.rescued_tables('rollup = ' ~ name) %}
    {% do rollup.refuse(rollup.rescue_cause(table) ~ '. A new rollup would compute those groups again',
                        rollup.rescue_hint(table)) %}
  {% endfor %}

  {% if old is none %}
    {# A cascade earlier in this run may have taken the rollup and the views over it, unknown to dbt. #}
    {% do adapter.cache_dropped(this) %}
    {% do adapter.cache_dropped(rollup.live(this)) %}
    {% do rollup.define([]) %}
  {% else %}
    {% set backup = make_backup_relation(this, old.type) %}
    {% for leftover in (backup, make_intermediate_relation(this)) %}
      {% do drop_relation_if_exists(rollup.find(leftover)) %}
    {% endfor %}
    {% do adapter.rename_relation(old, backup) %}
    {% do rollup.define([]) %}
    {% do rollup.hand_over(backup) %}
    {% do adapter.drop_relation(backup) %}
  {% endif %}
{% endmacro %}


{% macro replace_query() %}
  {% set columns %}
    array(select attname from pg_attribute
          where attrelid = {{ rollup.name_of(this) }}::regclass and attnum > 0 and not attisdropped)
  {% endset %}
  {% set before = rollup.value(columns) %}
  {% set dependents = rollup.dependents_of(this) %}
  {% do rollup.define(dependents) %}
  {% do rollup.refuse_sealed_column_loss(before | reject('in', rollup.value(columns)) | list) %}
  {% do rollup.forget_dropped(dependents) %}
{% endmacro %}


{# The server only warns of this. The error undoes the replacement. #}
{% macro refuse_sealed_column_loss(dropped) %}
  {% set allowed = rollup.option('drop_sealed_columns', []) %}
  {% set lost = dropped | reject('in', [allowed] if allowed is string else allowed) | list %}
  {% if lost and rollup.value('exists (select from ' ~ rollup.own_rows('seals') ~ " and kind <> 'expired')") %}
    {% do rollup.refuse(
        'the new query of ' ~ this ~ ' lacks "' ~ lost | join('", "') ~ '", whose sealed values would be lost',
        'To rename a column, first use ALTER TABLE ... RENAME COLUMN. To let the values go, set drop_sealed_columns='
        ~ tojson(lost) ~ '.') %}
  {% endif %}
{% endmacro %}


{# dbt shows no notice of the server's, and this one says that the rollup saves no work. #}
{% macro tell_if_full() %}
  {% if rollup.value('select strategy from ' ~ rollup.own_rows('status')) == 'full' %}
    {% set parts = 'rollup.explain(' ~ rollup.literal(sql) ~ ") where strategy = 'full'" %}
    {% set reasons = rollup.value('array(select reason from ' ~ parts ~ ')') %}
    {% do log('Rollup ' ~ model.name ~ ' is refreshed in full: ' ~ reasons | join('; '), info=true) %}
  {% endif %}
{% endmacro %}
