#include "analyze/fingerprint.h"

#include "analyze/facts/clock_words.h"
#include "core/fingerprint.h"
#include "pg/catalog.h"
#include "pg/restore.h"

namespace rollup::analyze {
namespace {

int64 hash_with_sources(const Analysis& analysis, const std::string& more) {
    std::string text = analysis.survey.meaning + more;
    for (size_t source = 0; source < analysis.survey.sources.size(); source++) {
        text += fmt::format(";{}:{}", analysis.survey.sources[source].relation,
                            fmt::join(analysis.attributes(static_cast<int>(source)), ","));
    }
    if (!analysis.plan) {
        with_deparse_settings([&] {
            for (const Oid view : analysis.survey.views) text += pg::call(pg_get_querydef, pg::view_query(view), false);
        });
    }
    return static_cast<int64>(
        hash_bytes_extended(reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()), 0));
}

}  // namespace

int64 fingerprint(const Analysis& analysis) {
    const std::string plan = analysis.plan ? core::structure_of(*analysis.plan) : "";
    return hash_with_sources(analysis, analysis.survey.more_meaning + plan);
}

int64 fingerprint_0_1(const Query* query) {
    const pg::Restore leave(plans_as_0_1, true);
    const Analysis analysis = analyze(query, Vintage::version_0_1);
    // Version 0.1 did not watch more_meaning, so such a rollup is rebuilt, unless that would repeat volatile calls.
    const std::string unwatched = analysis.survey.calls_volatile ? "" : analysis.survey.more_meaning;
    const std::string plan = analysis.plan ? core::fingerprint_0_1(*analysis.plan) : "";
    return hash_with_sources(analysis, unwatched + plan);
}

}  // namespace rollup::analyze
