{# Two threads that swap two sources of one rollup would deadlock: each holds the lock of its rename, and needs the
   other's table for the move. So they take turns, by an advisory lock with this key, and none waits for its turn while
   it holds a rename. #}
{% macro turn_key() %}
  {{ return("hashtext('rollup'), hashtext('dbt')") }}
{% endmacro %}


{% macro wait_for_turn() %}
  {% do adapter.execute('select pg_advisory_xact_lock(' ~ rollup.turn_key() ~ ')', auto_begin=true) %}
{% endmacro %}


{# For a post hook, where dbt has already renamed both builds. Only a commit gives up those locks, so the swap is undone
   first. If the model fails after that, the new build is a leftover that dbt drops at its next run. #}
{% macro take_turn_after_swap(old) %}
  {% if not rollup.value('pg_try_advisory_xact_lock(' ~ rollup.turn_key() ~ ')') %}
    {% set new = make_intermediate_relation(this) %}
    {% do rollup.rename(this, new) %}
    {% do rollup.rename(old, this) %}
    {% do adapter.commit() %}
    {% do rollup.wait_for_turn() %}
    {% do rollup.rename(this, old) %}
    {% do rollup.rename(new, this) %}
  {% endif %}
{% endmacro %}


{# Makes the rollups that read the model's old build read the new one, so that the old one can be dropped. #}
{% macro hand_over(old) %}
  {% set dependents = rollup.dependents_of(old) %}
  {% set move = 'rollup.move_source(' ~ rollup.name_of(old) ~ ', ' ~ rollup.name_of(this) ~ ')' %}
  {% do run_query(rollup.making_room_sql(move, dependents)) %}

  {% set doomed = rollup.dependents_of(old) %}
  {% for lost in doomed if lost.is_rollup %}
    {% if lost.has_seals %}
      {% do rollup.refuse(
          'cannot build ' ~ this ~ ' again, because that would drop rollup ' ~ lost.name ~ ', which has seals',
          'It reads the model through a materialized view, a function or a live view, and those cannot be moved. '
          ~ 'Put a view or a rollup in that place.') %}
    {% elif not lost.is_selected %}
      {% do exceptions.warn('Building ' ~ this ~ ' drops rollup ' ~ lost.name ~ ', and this run does not make it again.') %}
    {% endif %}
  {% endfor %}
  {% do rollup.keep_readers_cached(old) %}
  {% do rollup.forget_dropped(dependents, doomed) %}
{% endmacro %}


{# Whether two relations are views that differ in nothing but their names. #}
{% macro are_same_views(a, b) %}
  {% set query %}
    select count(*) = 2 and count(distinct row(
        pg_get_viewdef(c.oid), relowner, relacl, reloptions, obj_description(c.oid, 'pg_class'),
        array(select row(attname, atttypid, atttypmod, attcollation, attacl, col_description(c.oid, attnum))
              from pg_attribute where attrelid = c.oid order by attnum))::text) = 1
    from pg_class c
    where c.oid in ({{ rollup.name_of(a) }}::regclass, {{ rollup.name_of(b) }}::regclass) and relkind = 'v'
  {% endset %}
  {{ return(rollup.value(query)) }}
{% endmacro %}


{# Gives the old build its name again, and leaves the new one for dbt to drop. #}
{% macro swap_back(old) %}
  {% set current = this.incorporate(type=old.type) %}
  {% set spare = make_intermediate_relation(current) %}
  {% do adapter.rename_relation(current, spare) %}
  {% do adapter.rename_relation(old, current) %}
  {% do adapter.rename_relation(spare, old) %}
{% endmacro %}
