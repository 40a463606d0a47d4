// A refresh has to scan a source to find a few of its rows.
#include "advise/finding.h"
#include "catalog/rollup.h"

namespace rollup::advise {
namespace {

// Several rollups may want one index, so it has a name and is made only once.
std::string create_index(Oid table, const std::string& columns) {
    std::string words;
    for (const unsigned char letter : columns) {
        if (letter < 128 && std::isalnum(letter) != 0) {
            words += static_cast<char>(pg_ascii_tolower(letter));
        } else if (!words.empty() && !words.ends_with('_')) {
            words += '_';
        }
    }
    if (words.ends_with('_')) words.pop_back();
    const pg::RelationFacts facts = pg::relation_facts(table).value();
    const char* name = pg::call(ChooseRelationName, facts.name.c_str(), words.c_str(), "idx", facts.schema, false);
    return fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} {}", pg::quote_name(name), pg::relation_sql(table),
                       columns);
}

bool has_expression(const std::string& columns) { return columns.find('(', 1) != std::string::npos; }

// An index on (a, b) also finds rows by (a).
bool is_served_by_longer(const analyze::Analysis& analysis, Oid table, const std::string& columns) {
    const std::string start = columns.substr(0, columns.size() - 1) + ", ";
    return std::ranges::any_of(analysis.notes, [&](const analyze::Note& note) {
        return std::ranges::any_of(note.indexes, [&](const analyze::WantedIndex& other) {
            const auto& [relation, more] = other;
            return relation == table && more.starts_with(start) && !has_expression(more);
        });
    });
}

}  // namespace

Findings missing_index(const Subject& subject) {
    const auto rollup = catalog::open_rollup(subject.rollup.table);
    const analyze::Analysis& analysis = rollup->analysis;
    if (!analysis.plan) return {};
    Findings findings;
    std::set<std::pair<Oid, std::string>> told;
    for (const analyze::Note& note : analysis.notes) {
        for (const auto& [relation, columns] : note.indexes) {
            const analyze::Source& source =
                *std::ranges::find(analysis.survey.sources, relation, &analyze::Source::relation);
            if ((has_expression(columns) && !subject.with_texts) || is_served_by_longer(analysis, relation, columns) ||
                !told.emplace(source.relation, columns).second)
                continue;
            const std::vector<Oid> members = source.tables();
            // An index reaches partitions, but not the tables that inherit.
            const bool is_partitioned = pg::relation_facts(source.relation).value().kind == RELKIND_PARTITIONED_TABLE;
            core::Strings statements;
            for (const Oid table : is_partitioned ? std::vector{source.relation} : members)
                statements.push_back(create_index(table, columns));
            findings.push_back({subject.rollup.table, "missing_index",
                                fmt::format("{}a refresh may scan all {:.0f} rows of {} for one change, since no index "
                                            "finds them by {}",
                                            subject.with_texts ? "for " + note.subject + ", " : "",
                                            estimated_rows(members), pg::relation_sql(source.relation), columns),
                                fmt::to_string(fmt::join(statements, "; "))});
        }
    }
    return findings;
}

}  // namespace rollup::advise
