{# dbt drops with CASCADE, and shows none of the server's warnings. So this looks at the whole run before it starts.
   It raises its error while the hook is compiled, since dbt goes on after an error in a hook's SQL. #}
{% macro check_before_run() %}
  {% if not rollup.is_building() %}
    {{ return('') }}
  {% endif %}
  {% set nodes = {} %}
  {% set places = [] %}
  {% for node in rollup.selected_nodes() %}
    {% set relation = api.Relation.create(schema=node.schema, identifier=node.alias) %}
    {% do nodes.update({node.unique_id: node}) %}
    {% do places.append({'id': node.unique_id, 'is_leftover': false, 'place': relation.render()}) %}
    {% do places.append({'id': node.unique_id, 'is_leftover': true,
                         'place': make_backup_relation(relation, 'table').render()}) %}
  {% endfor %}
  {% set query %}
    with run (selected) as materialized (select {{ rollup.selected_oids_sql() }})
    select p.*, d.name, d.name = c.oid as is_itself, d.has_seals is not false as has_seals,
           d.name = any (selected) as is_selected,
           case c.relkind when 'v' then 'view' when 'm' then 'materialized_view' else 'table' end as type
    from run, json_to_recordset({{ rollup.literal(tojson(places)) }}) p (id text, is_leftover boolean, place text)
    join pg_class c on c.oid = to_regclass(place), rollup.dependents(c.oid) d
    where d.is_rollup
    order by id, d.name::text
  {% endset %}

  {% set refusals = [] %}
  {% for found in rollup.rows(query) %}
    {% set node = nodes[found.id] %}
    {% if found.is_itself and not found.is_leftover and node.config.materialized != 'rollup' %}
      {% do rollup.forget_readers_of_former_rollup(node) %}
    {% endif %}
    {% set danger = rollup.danger_to(found, node) %}
    {% if danger and found.has_seals %}
      {% do refusals.append(danger.cause ~ ', which has seals\nHINT:  ' ~ danger.hint) %}
    {% elif danger and not found.is_selected %}
      {% do exceptions.warn(danger.cause ~ ', and this run does not make it again. ' ~ danger.hint) %}
    {% endif %}
  {% endfor %}
  {% if refusals %}
    {% do exceptions.raise_compiler_error('Nothing was built.\n' ~ refusals | join('\n')) %}
  {% endif %}
  {{ return('') }}
{% endmacro %}


{# What building the node does to a rollup that depends on it, or none if that is safe. #}
{% macro danger_to(found, node) %}
  {% set kind = node.config.materialized %}
  {% set is_partial = invocation_args_dict.get('empty') or invocation_args_dict.get('sample') %}
  {% if found.is_leftover %}
    {{ return({'cause': 'dbt drops its leftover ' ~ found.place ~ ', and with it rollup ' ~ found.name,
               'hint': 'Move the rollup to ' ~ node.alias ~ ' with rollup.move_source().'}) }}
  {% elif not rollup.is_replaced(node, found.type) %}
    {{ return(none) }}
  {% elif found.is_itself and kind != 'rollup' %}
    {{ return({'cause': 'Building ' ~ node.name ~ " as '" ~ kind ~ "' drops rollup " ~ found.name,
               'hint': 'Copy the rows that you need, and drop the rollup with rollup.drop().'}) }}
  {% elif kind != 'rollup' and not rollup.keeps_rollups(node) %}
    {{ return({'cause': 'Building ' ~ node.name ~ ' drops rollup ' ~ found.name,
               'hint': 'Give ' ~ node.name ~ ' ' ~ rollup.configs_for(node)}) }}
  {% elif is_partial and found.has_seals %}
    {# A seal that is made meanwhile, as by a retention, would freeze the wrong numbers. #}
    {{ return({'cause': 'Building ' ~ node.name ~ ' with --empty or --sample takes rows out of rollup ' ~ found.name,
               'hint': 'Use those flags in another schema.'}) }}
  {% endif %}
  {{ return(none) }}
{% endmacro %}


{# For the drops that cannot be foreseen, such as those in a hook or in a change of a column's type. #}
{% macro report_after_run() %}
  {% for table in (rollup.rescued_tables() if rollup.is_building() else []) %}
    {% do exceptions.warn(rollup.rescue_cause(table) ~ '. ' ~ rollup.rescue_hint(table)) %}
  {% endfor %}
  {{ return('') }}
{% endmacro %}


{% macro rescue_cause(table) %}
  {{ return('A cascade has dropped rollup ' ~ table.rollup ~ ', and left its sealed rows in table ' ~ table.name) }}
{% endmacro %}


{% macro rescue_hint(table) %}
  {{ return('They may be the only copy. When they are safe, drop that table, or run COMMENT ON TABLE ' ~ table.name
            ~ ' IS NULL.') }}
{% endmacro %}


{# dbt also compiles the hooks for commands that build nothing. #}
{% macro is_building() %}
  {{ return(execute and flags.WHICH in ('run', 'build', 'seed', 'snapshot', 'retry') and rollup.has_extension()) }}
{% endmacro %}
