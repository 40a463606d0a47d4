{# The models, seeds and snapshots that this run builds. #}
{% macro selected_nodes() %}
  {% set nodes = [] %}
  {% for id in selected_resources if id in graph.nodes %}
    {% set node = graph.nodes[id] %}
    {% if node.resource_type in ('model', 'seed', 'snapshot') and node.relation_name %}
      {% do nodes.append(node) %}
    {% endif %}
  {% endfor %}
  {{ return(nodes) }}
{% endmacro %}


{% macro selected_oids_sql() %}
  {% set names = tojson(rollup.selected_nodes() | map(attribute='relation_name') | list) %}
  {{ return('array(select to_regclass(name) from json_array_elements_text(' ~ rollup.literal(names)
            ~ ') name where to_regclass(name) is not null)') }}
{% endmacro %}


{# What dropping the relation would take, besides itself. One is "expendable" if this run builds it again, along with
   all that reads it, and none of those has seals. #}
{% macro dependents_of(relation) %}
  {% set query %}
    with run (selected) as materialized (select {{ rollup.selected_oids_sql() }})
    select d.name::oid::bigint as oid, n.nspname as schema, c.relname as identifier, d.is_rollup,
           format('%I.%I', n.nspname, c.relname) as name, d.has_seals is not false as has_seals,
           case c.relkind when 'v' then 'view' when 'm' then 'materialized view' else 'table' end as kind,
           d.name = any (selected) as is_selected,
           (select bool_and(e.name = any (selected) and e.has_seals is false)
            from rollup.dependents(d.name) e) as is_expendable
    from run, rollup.dependents(to_regclass({{ rollup.name_of(relation) }})) d
    join pg_class c on c.oid = d.name
    join pg_namespace n on n.oid = c.relnamespace
    where d.name <> to_regclass({{ rollup.name_of(relation) }})
    order by name
  {% endset %}
  {{ return(rollup.rows(query)) }}
{% endmacro %}


{% macro is_read_by_rollups(relation) %}
  {% set oid = 'to_regclass(' ~ rollup.name_of(relation) ~ ')' %}
  {% set readers = 'rollup.dependents(' ~ oid ~ ') where is_rollup and name <> ' ~ oid %}
  {{ return(rollup.value('exists (select from ' ~ readers ~ ')')) }}
{% endmacro %}


{# A statement that makes the call. A model and its readers often lose or retype a column in the same run, and the old
   readers then stand in the way. So if the call fails like that, the expendable ones go and it is made again. #}
{% macro making_room_sql(call, dependents) %}
  {% set expendable = dependents | selectattr('is_expendable') | list %}
  {% if not expendable %}
    {{ return('select ' ~ call) }}
  {% endif %}
  {% set body %}
begin
  perform {{ call }};
exception when dependent_objects_still_exist or syntax_error_or_access_rule_violation then
  {#- One may have been sealed or dropped since the list was made. #}
  {%- for dependent in expendable if dependent.is_rollup %}
  if to_regclass({{ rollup.literal(dependent.name) }}) is not null then
    lock table {{ dependent.name }};
    if (select bool_or(has_seals) from rollup.dependents({{ rollup.literal(dependent.name) }})) then raise; end if;
  end if;
  {%- endfor %}
  {%- for dependent in expendable %}
  drop {{ dependent.kind }} if exists {{ dependent.name }} cascade;
  {%- endfor %}
  perform {{ call }};
end
  {% endset %}
  {{ return('do ' ~ rollup.literal(body)) }}
{% endmacro %}


{# dbt's table and view models fail if its cache is wrong about whether they exist. So this takes out those of the
   dependents that have gone, and the ones in `doomed`. #}
{% macro forget_dropped(dependents, doomed=[]) %}
  {% set oids = rollup.literal('{' ~ (dependents | map(attribute='oid') | join(',')) ~ '}') %}
  {% set present = rollup.value('array(select oid::bigint from pg_class where oid = any (' ~ oids ~ '))') %}
  {% set leaving = doomed | map(attribute='oid') | list %}
  {% for dependent in dependents if dependent.oid not in present or dependent.oid in leaving %}
    {% set path = {'schema': dependent.schema, 'identifier': dependent.identifier} %}
    {% do adapter.cache_dropped(this.incorporate(path=path)) %}
  {% endfor %}
{% endmacro %}


{# For a model that is a rollup no longer. dbt does not know that the live view goes with the table, and for a
   materialized view it drops the table without a word to its cache. #}
{% macro forget_readers_of_former_rollup(node) %}
  {% set table = api.Relation.create(database=node.database, schema=node.schema, identifier=node.alias, type='table') %}
  {% if rollup.is_replaced(node, 'table') %}
    {% do adapter.cache_dropped(rollup.live(table)) %}
    {% if rollup.is_dropped_early(node) and not (rollup.keeps_rollups(node) and rollup.is_read_by_rollups(table)) %}
      {% do adapter.cache_dropped(table) %}
      {% do adapter.cache_added(table) %}
    {% endif %}
  {% endif %}
{% endmacro %}


{# When dbt drops a relation, it takes the views that read it at the start of the run out of its cache, also those that
   have moved since. It cannot be told of a move, so the entry gets a name that nothing will drop. #}
{% macro keep_readers_cached(relation) %}
  {% set name = local_md5(relation ~ modules.datetime.datetime.now().isoformat()) %}
  {% do adapter.cache_renamed(relation, relation.incorporate(path={'schema': 'rollup_data', 'identifier': name})) %}
{% endmacro %}


{# The tables in which the extension has kept the sealed rows of rollups that a cascade dropped. #}
{% macro rescued_tables(condition='true') %}
  {% set prefix = 'the sealed rows of the dropped rollup ' %}
  {% set query %}
    select * from (
      select objoid as oid, objoid::regclass as name, substr(description, {{ prefix | length + 1 }}) as rollup
      from pg_description
      where classoid = 'pg_class'::regclass and objsubid = 0 and starts_with(description, '{{ prefix }}')) rescued
    where {{ condition }}
  {% endset %}
  {{ return(rollup.rows(query)) }}
{% endmacro %}
