{# The live view of a rollup: {{ rollup.live(ref('daily_usage')) }} #}
{% macro live(relation) %}
  {{ return(relation.incorporate(path={'identifier': relation.identifier ~ '_live'}, type='view')) }}
{% endmacro %}
