{# Makes the rollups that read the model's old build read the new one, so that the old one can be dropped. The new one
   has the model's name by now. #}
{% macro hand_over(old) %}
  {% set dependents = rollup.dependents_of(old) %}
  {% set move = rollup.move_sql(old, this, dependents) %}
  {% if target.get('autocommit') and config.get('materialized') != 'rollup' %}
    {# No lock is held. #}
    {% do run_query(move) %}
  {% elif not rollup.runs_without_waiting(move) %}
    {% do rollup.move_before_swap(old, dependents) %}
  {% endif %}

  {% set doomed = rollup.dependents_of(old) %}
  {% for lost in doomed if lost.is_rollup %}
    {% if lost.has_seals %}
      {% do rollup.refuse(
          'cannot build ' ~ this ~ ' again, because that would drop rollup ' ~ lost.name ~ ', which has seals',
          'It reads the model through a materialized view, a function or a live view, and those cannot be moved. '
          ~ 'Put a view or a rollup in that place.') %}
    {% elif not lost.is_selected %}
      {% do exceptions.warn('Building ' ~ this ~ ' drops rollup ' ~ lost.name
                            ~ ', and this run does not make it again.') %}
    {% endif %}
  {% endfor %}
  {% do rollup.keep_readers_cached(old) %}
  {% do rollup.forget_dropped(dependents, doomed) %}
{% endmacro %}


{# Another thread may drop one of the rollups or views meanwhile, by building a model that lacks the hook. The move then
   fails on a relation that has gone, and is made again without it. #}
{% macro move_sql(old, new, dependents) %}
  {% set call = 'rollup.move_source(' ~ rollup.name_of(old) ~ ', ' ~ rollup.name_of(new) ~ ')' %}
  {% set readers = 'array(select name from rollup.dependents(' ~ rollup.name_of(old) ~ '))' %}
  {% set body %}
declare
  readers regclass[];
begin
  loop
    readers := {{ readers }};
    begin
      execute {{ rollup.literal(rollup.making_room_sql(call, dependents)) }};
      return;
    exception when others then
      if readers <@ {{ readers }} then raise; end if;
    end;
  end loop;
end
  {% endset %}
  {{ return('do ' ~ rollup.literal(body)) }}
{% endmacro %}


{# The rename of the old build holds a lock on it. Whoever has a rollup that the move needs may be waiting for that
   lock: a reader of the live view, a refresh, or a thread that swaps another source. So a wait would be a deadlock. #}
{% macro runs_without_waiting(statement) %}
  {% set body %}
declare
  timeout text := current_setting('lock_timeout');
begin
  set local lock_timeout = '10ms';
  execute {{ rollup.literal(statement) }};
  perform set_config('lock_timeout', timeout, true);
  set local dbt.has_run = true;
exception when lock_not_available or deadlock_detected then
  set local dbt.has_run = false;
end
  {% endset %}
  {% do run_query('do ' ~ rollup.literal(body)) %}
  {{ return(rollup.value("current_setting('dbt.has_run')::boolean")) }}
{% endmacro %}


{# Only a commit gives up that lock, so the swap is undone for it. The move and the swap still commit together. If they
   fail, the new build stays as a leftover, which the next run drops. #}
{% macro move_before_swap(old, dependents) %}
  {% set new = make_intermediate_relation(this) %}
  {% do drop_relation_if_exists(rollup.find(new)) %}
  {% do rollup.rename(this, new) %}
  {% do rollup.rename(old, this) %}
  {% do run_query('commit and chain') %}
  {% do run_query(rollup.move_sql(this, new, dependents)) %}
  {% do rollup.rename(this, old) %}
  {% do rollup.rename(new, this) %}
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
