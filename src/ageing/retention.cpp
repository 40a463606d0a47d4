#include "ageing/retention.h"

#include "ageing/buckets.h"
#include "ageing/closing.h"
#include "ageing/downstream.h"
#include "pg/select.h"

namespace rollup::ageing {
namespace {

int position_of_key(const catalog::Rollup& rollup, const std::string& key) {
    const catalog::ColumnSpecs columns = catalog::columns_of(rollup.definition.table);
    const auto position =
        static_cast<int>(std::ranges::find(columns, key, &catalog::ColumnSpec::name) - columns.begin());
    const bool exists = position < std::ssize(columns);
    if (exists && core::holds(rollup.keys, position) && is_time(columns[position].type)) return position;
    core::Strings times;
    for (const int other : rollup.keys) {
        if (is_time(columns[other].type)) times.push_back(rollup.result.names[other]);
    }
    const std::string hint = times.empty()
                                 ? "Ageing needs a key of type date, timestamp or timestamptz, and it has none."
                                 : "Its keys that hold a time are: " + core::commas(times) + ".";
    if (!exists)
        pg::fail(ERRCODE_UNDEFINED_COLUMN,
                 {fmt::format(R"(rollup "{}" has no column "{}")", rollup.name(), key), "", hint});
    const char* lack = core::holds(rollup.keys, position) ? "holds no time" : "is not a group key";
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
             {fmt::format(R"(column "{}" of rollup "{}" {})", key, rollup.name(), lack), "", hint});
}

}  // namespace

void require_time_key(const catalog::Rollup& rollup, const std::string& key) {
    first_unfinished_bucket(rollup, position_of_key(rollup, key), GetCurrentTransactionStartTimestamp());
}

std::string age_text(Datum interval) {
    std::string text;
    analyze::with_deparse_settings([&] { text = pg::call(OidOutputFunctionCall, Oid{F_INTERVAL_OUT}, interval); });
    return text;
}

Datum age_of(const std::string& text) {
    return pg::call([&] { return OidInputFunctionCall(F_INTERVAL_IN, pstrdup(text.c_str()), INTERVALOID, -1); });
}

Retaining::Retaining(Oid table, catalog::SealKind kind) : rollup_(catalog::open_rollup(table)), kind_(kind) {
    const catalog::Retention& policy = rollup_->definition.retention;
    const std::string& age = kind == catalog::SealKind::expired ? policy.expire_after : policy.seal_after;
    if (age.empty()) return;
    position_ = position_of_key(*rollup_, policy.key);
    type_ = pg::call(getBaseType, catalog::columns_of(table)[position_].type);
    Datum moment = age_of(age);
    // Days and months are those of the rollup's zone.
    pg::with_settings(rollup_->definition.options.settings, [&] {
        moment = pg::call([&] {
            return DirectFunctionCall2(timestamptz_mi_interval,
                                       TimestampTzGetDatum(GetCurrentTransactionStartTimestamp()), moment);
        });
    });
    bound_ = first_unfinished_bucket(*rollup_, position_, DatumGetTimestampTz(moment));
}

catalog::Seal Retaining::seal(const char* op, Datum bound) const {
    const auto key = std::ranges::find(rollup_->keys, position_) - rollup_->keys.begin();
    const std::string test = fmt::format(" {} {}", op, time_sql(type_, bound));
    return {kind_, rollup_->result.names[position_] + test, "(" + catalog::SealKeys::name(key + 1) + test + ")"};
}

std::string Retaining::buckets_sql(const std::string& list) const {
    return core::select({list}, "ONLY " + rollup_->result.sql, seal("<", bound_.value()).predicate);
}

bool Retaining::is_due() const { return bound_ && !catalog::is_covered(*rollup_, seal("<", *bound_)); }

Oid Retaining::obstacle() const {
    if (kind_ != catalog::SealKind::expired || !bound_) return InvalidOid;
    const auto oldest = select_time(*rollup_, buckets_sql("min(" + rollup_->result.names[position_] + ")"));
    return oldest ? reader_in_the_way(*rollup_, seal("<=", *oldest).condition) : InvalidOid;
}

// Whether the rollup has neither rows nor seals. Then nothing is sealed, since its old rows may still have to be
// loaded, as after a restore of the schema alone or a test suite's TRUNCATE.
bool Retaining::is_blank() const {
    return !catalog::has_seals(rollup_->definition) &&
           !select_time(*rollup_,
                        core::select({"min(" + rollup_->result.names[position_] + ")"}, "ONLY " + rollup_->result.sql));
}

Oid Retaining::close() const {
    if (!bound_ || is_blank()) return InvalidOid;
    Oid reader =
        kind_ == catalog::SealKind::expired ? reader_in_the_way(*rollup_, seal("<", *bound_).condition) : InvalidOid;
    if (reader == InvalidOid) {
        close_groups(rollup_->definition.table, seal("<", *bound_));
        return InvalidOid;
    }
    std::vector<Datum> buckets;
    catalog::as_owner(rollup_->definition, [&] {
        pg::without_forced_row_security([&] {
            pg::Workspace workspace;
            const std::string sql = buckets_sql("DISTINCT " + rollup_->result.names[position_]) + "\nORDER BY 1";
            pg::run({sql, pg::Planning::once}, workspace).each([&](TupleTableSlot* row) {
                buckets.push_back(row->tts_values[0]);
            });
            workspace.close();
        });
    });
    // The buckets before `free` can go together, and those before `blocked` cannot.
    size_t free = 0;
    for (size_t blocked = buckets.size(); free + 1 < blocked;) {
        const size_t middle = (free + blocked) / 2;
        const Oid found = reader_in_the_way(*rollup_, seal("<", buckets[middle]).condition);
        (found == InvalidOid ? free : blocked) = middle;
        if (found != InvalidOid) reader = found;
    }
    if (free > 0) close_groups(rollup_->definition.table, seal("<", buckets[free]));
    return reader;
}

}  // namespace rollup::ageing
