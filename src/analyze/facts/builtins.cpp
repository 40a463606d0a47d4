#include "analyze/facts/builtins.h"

#include "core/sql.h"
#include "pg/catalog.h"

namespace rollup::analyze {
namespace {

// Each function is listed with its arguments, so that a newer server's overload of the name is not trusted unchecked.
// Some are missing from older servers. A few are declared IMMUTABLE but depend on more than their arguments.
constexpr std::string_view zone_functions = R"(
    date(timestamptz) time(timestamptz) timetz(timestamptz) timestamp(timestamptz) timestamptz(date)
    timestamptz(date,time) timestamptz(timestamp) timezone(timestamp) timezone(timestamptz) date_part(text,timestamptz)
    extract(text,timestamptz) date_trunc(text,timestamptz) age(timestamptz,timestamptz) date_add(timestamptz,interval)
    date_subtract(timestamptz,interval) timestamptz_pl_interval(timestamptz,interval)
    timestamptz_mi_interval(timestamptz,interval) interval_pl_timestamptz(interval,timestamptz)
    generate_series(timestamptz,timestamptz,interval) in_range(timestamptz,timestamptz,interval,bool,bool)
    make_timestamptz(int4,int4,int4,int4,int4,float8) overlaps(timestamptz,interval,timestamptz,interval)
    overlaps(timestamptz,interval,timestamptz,timestamptz) overlaps(timestamptz,timestamptz,timestamptz,interval)
    date_cmp_timestamptz(date,timestamptz) date_eq_timestamptz(date,timestamptz) date_ne_timestamptz(date,timestamptz)
    date_lt_timestamptz(date,timestamptz) date_le_timestamptz(date,timestamptz) date_gt_timestamptz(date,timestamptz)
    date_ge_timestamptz(date,timestamptz) timestamptz_cmp_date(timestamptz,date) timestamptz_eq_date(timestamptz,date)
    timestamptz_ne_date(timestamptz,date) timestamptz_lt_date(timestamptz,date) timestamptz_le_date(timestamptz,date)
    timestamptz_gt_date(timestamptz,date) timestamptz_ge_date(timestamptz,date)
    timestamp_cmp_timestamptz(timestamp,timestamptz) timestamp_eq_timestamptz(timestamp,timestamptz)
    timestamp_ne_timestamptz(timestamp,timestamptz) timestamp_lt_timestamptz(timestamp,timestamptz)
    timestamp_le_timestamptz(timestamp,timestamptz) timestamp_gt_timestamptz(timestamp,timestamptz)
    timestamp_ge_timestamptz(timestamp,timestamptz) timestamptz_cmp_timestamp(timestamptz,timestamp)
    timestamptz_eq_timestamp(timestamptz,timestamp) timestamptz_ne_timestamp(timestamptz,timestamp)
    timestamptz_lt_timestamp(timestamptz,timestamp) timestamptz_le_timestamp(timestamptz,timestamp)
    timestamptz_gt_timestamp(timestamptz,timestamp) timestamptz_ge_timestamp(timestamptz,timestamp) )";

constexpr std::string_view named_zone_functions = R"(
    timezone(text,timestamp) timezone(text,timestamptz) date_trunc(text,timestamptz,text)
    date_add(timestamptz,interval,text) date_subtract(timestamptz,interval,text)
    generate_series(timestamptz,timestamptz,interval,text) make_timestamptz(int4,int4,int4,int4,int4,float8,text) )";

constexpr std::string_view settings_functions = R"(
    to_char(int4,text) to_char(int8,text) to_char(float4,text) to_char(float8,text) to_char(numeric,text)
    to_char(interval,text) to_char(timestamp,text) to_char(timestamptz,text) to_date(text,text) to_number(text,text)
    to_timestamp(text,text) money(int4) money(int8) money(numeric) numeric(money) cash_in(cstring) cash_out(money)
    date_out(date) timestamp_out(timestamp) timestamptz_out(timestamptz) interval_in(cstring,oid,int4)
    interval_out(interval) convert(bytea,name,name) convert_from(bytea,name) convert_to(text,name) length(bytea,name)
    format(text) quote_ident(text) pg_typeof(any) json_build_array() json_build_object() jsonb_build_array()
    jsonb_build_object() xml(text) xml_in(cstring) xml_is_well_formed(text) to_tsvector(text) to_tsvector(json)
    to_tsvector(jsonb) json_to_tsvector(json,jsonb) jsonb_to_tsvector(jsonb,jsonb) to_tsquery(text)
    plainto_tsquery(text) phraseto_tsquery(text) websearch_to_tsquery(text) ts_match_tq(text,tsquery)
    ts_match_tt(text,text) ts_headline(text,tsquery) ts_headline(text,tsquery,text) ts_headline(json,tsquery)
    ts_headline(json,tsquery,text) ts_headline(jsonb,tsquery) ts_headline(jsonb,tsquery,text) )";

constexpr std::string_view prints_functions = R"(
    concat(any) concat_ws(text,any) format(text,any) anytextcat(anynonarray,text) textanycat(text,anynonarray)
    quote_literal(anyelement) quote_nullable(anyelement) array_to_string(anyarray,text)
    array_to_string(anyarray,text,text) array_out(anyarray) anyarray_out(anyarray)
    anycompatiblearray_out(anycompatiblearray) enum_out(anyenum) anyenum_out(anyenum) range_out(anyrange)
    anyrange_out(anyrange) anycompatiblerange_out(anycompatiblerange) multirange_out(anymultirange)
    anymultirange_out(anymultirange) anycompatiblemultirange_out(anycompatiblemultirange) record_out(record) )";

constexpr std::string_view prints_json_functions = R"(
    to_json(anyelement) to_jsonb(anyelement) array_to_json(anyarray) array_to_json(anyarray,bool) row_to_json(record)
    row_to_json(record,bool) json_build_array(any) json_build_object(any) json_agg(anyelement)
    json_agg_strict(anyelement) json_object_agg(any,any) json_object_agg_strict(any,any) json_object_agg_unique(any,any)
    json_object_agg_unique_strict(any,any) jsonb_build_array(any) jsonb_build_object(any) jsonb_agg(anyelement)
    jsonb_agg_strict(anyelement) jsonb_object_agg(any,any) jsonb_object_agg_strict(any,any)
    jsonb_object_agg_unique(any,any) jsonb_object_agg_unique_strict(any,any) )";

constexpr std::string_view parses_functions = R"(
    json_populate_record(anyelement,json,bool) json_populate_recordset(anyelement,json,bool) json_to_record(json)
    json_to_recordset(json) jsonb_populate_record(anyelement,jsonb) jsonb_populate_recordset(anyelement,jsonb)
    jsonb_to_record(jsonb) jsonb_to_recordset(jsonb) )";

constexpr std::string_view json_path_functions = R"(
    jsonb_path_exists_tz(jsonb,jsonpath,jsonb,bool) jsonb_path_match_tz(jsonb,jsonpath,jsonb,bool)
    jsonb_path_query_tz(jsonb,jsonpath,jsonb,bool) jsonb_path_query_array_tz(jsonb,jsonpath,jsonb,bool)
    jsonb_path_query_first_tz(jsonb,jsonpath,jsonb,bool) )";

constexpr std::string_view now_functions = R"(
    now() transaction_timestamp() )";

constexpr std::string_view other_clock_functions = R"(
    statement_timestamp() clock_timestamp() timeofday() age(timestamp) age(timestamptz) timetz(time) timezone(timetz)
    timezone(text,timetz) )";

constexpr std::string_view fresh_value_functions = R"(
    random() random(int4,int4) random(int8,int8) random(numeric,numeric) random_normal(float8,float8)
    array_sample(anyarray,int4) array_shuffle(anyarray) gen_random_uuid() uuidv4() uuidv7() uuidv7(interval)
    nextval(regclass) setval(regclass,int8) setval(regclass,int8,bool) setseed(float8) pg_notify(text,text)
    pg_sleep(float8) pg_sleep_for(interval) pg_sleep_until(timestamptz) pg_advisory_lock(int8)
    pg_advisory_lock(int4,int4) pg_advisory_lock_shared(int8) pg_advisory_lock_shared(int4,int4)
    pg_advisory_unlock(int8) pg_advisory_unlock(int4,int4) pg_advisory_unlock_shared(int8)
    pg_advisory_unlock_shared(int4,int4) pg_advisory_xact_lock(int8) pg_advisory_xact_lock(int4,int4)
    pg_advisory_xact_lock_shared(int8) pg_advisory_xact_lock_shared(int4,int4) )";

constexpr std::string_view plain_types = R"(
    bool bytea char name text bpchar varchar cstring unknown void refcursor int2 int4 int8 float4 float8 numeric money
    bit varbit interval uuid json jsonb jsonpath xml tsvector tsquery inet cidr macaddr macaddr8 point line lseg box
    path polygon circle oid tid xid xid8 cid int2vector oidvector pg_lsn pg_snapshot txid_snapshot )";

bool is_listed(std::string_view list, const std::string& entry) {
    return list.find(" " + entry + " ") != std::string_view::npos ||
           list.find(" " + entry + "\n") != std::string_view::npos;
}

std::string bare_name(Oid type) { return NameStr(pg::row_of<Form_pg_type>(pg::cached_row(TYPEOID, type))->typname); }

std::optional<Behaviour> look_up(Oid function) {
    constexpr std::array lists{std::pair(zone_functions, Behaviour::zone),
                               std::pair(named_zone_functions, Behaviour::named_zone),
                               std::pair(settings_functions, Behaviour::settings),
                               std::pair(prints_functions, Behaviour::prints),
                               std::pair(prints_json_functions, Behaviour::prints_json),
                               std::pair(parses_functions, Behaviour::parses),
                               std::pair(json_path_functions, Behaviour::json_path),
                               std::pair(now_functions, Behaviour::now),
                               std::pair(other_clock_functions, Behaviour::other_clock),
                               std::pair(fresh_value_functions, Behaviour::fresh_value)};
    const auto* row = pg::row_of<Form_pg_proc>(pg::cached_row(PROCOID, function));
    const std::vector<Oid> types(row->proargtypes.values, row->proargtypes.values + row->pronargs);
    const std::string signature =
        fmt::format("{}({})", NameStr(row->proname), fmt::join(core::each(types, bare_name), ","));
    for (const auto& [list, behaviour] : lists) {
        if (is_listed(list, signature)) return behaviour;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Behaviour> listed_behaviour(Oid function) {
    if (!pg::is_builtin(function)) return std::nullopt;
    // Cached, since the planner asks for every query that a rollup might answer.
    static auto& known = *new std::unordered_map<Oid, std::optional<Behaviour>>;
    const auto found = known.find(function);
    return found != known.end() ? found->second : known[function] = look_up(function);
}

std::optional<TextForm> listed_text_form(Oid type) {
    if (type == DATEOID || type == TIMEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
        return TextForm::clock_words;
    if (type == TIMETZOID) return TextForm::todays_zone;
    if (pg::is_builtin(type) && is_listed(plain_types, bare_name(type))) return TextForm::settings;
    return std::nullopt;
}

}  // namespace rollup::analyze
