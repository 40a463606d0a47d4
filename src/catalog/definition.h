// A rollup's definition, which is schema: it lives in a view, so that dumps, renames and DROP treat it as such.
#pragma once

#include "analyze/facts/survey.h"
#include "core/schedule.h"
#include "pg/session.h"

namespace rollup::catalog {

inline constexpr const char* data_schema = "rollup_data";

// Of the definitions that this version writes. Those of 0.1 have no number, and count as format 1.
inline constexpr int definition_format = 2;

struct Options {
    std::string refresh;  // as the user gave it, in lower case
    core::Policy policy;
    std::string capture = "trigger";
    bool paused = false;
    bool rewrite = true;
    std::string lineage;  // what its row ids are derived from besides the rows; empty without lineage
    int version = 1;
    pg::Settings settings;
    std::string hll_defaults;  // see hll.h

    [[nodiscard]] bool from_wal() const { return capture == "wal"; }
};

// What rollup.retain has asked for. The ages are intervals in ISO 8601, or empty.
struct Retention {
    std::string key{};  // a column of NAME; empty for no policy
    std::string seal_after{};
    std::string expire_after{};
};

// What writers need to know, so that they never have to analyse the query.
struct Captured {
    analyze::Source source;
    std::set<int> attributes;

    bool operator==(const Captured&) const = default;
};

// How a rollup of Citus tables is kept. src/citus/README.md says more.
enum class Spread {
    none,     // on this server alone
    awaited,  // the same, until a refresh decides whether the nodes can keep it
    sharded,  // NAME is distributed, and the nodes keep its shards
    merged,   // the nodes keep parts, which are copied here and merged
    shard,    // one shard of a sharded or merged rollup, on its node
};

struct Definition {
    int format = definition_format;
    std::string prefix;  // of the hidden objects' names
    Oid owner = InvalidOid;
    Oid view = InvalidOid;       // the one that holds all this
    Oid table = InvalidOid;      // NAME
    Oid live = InvalidOid;       // NAME_live
    Oid scan = InvalidOid;       // the foreign table behind NAME_live
    Oid query = InvalidOid;      // the view that holds the query
    Oid delta_0_1 = InvalidOid;  // see log/delta_0_1.h; a restored dump of that version has one too
    Options options;
    Retention retention{};

    std::vector<Captured> captured;
    std::string strategy;
    bool moves_alone = false;  // its result can change with no write
    bool from_0_1 = false;     // created under version 0.1, and not replaced since. See analyze::Vintage

    Spread spread = Spread::none;
    std::string strategy_on_shards{};

    [[nodiscard]] bool has_shards() const { return spread == Spread::sharded || spread == Spread::merged; }

    // The strategy that users see, which takes that of the shards into account.
    [[nodiscard]] std::string whole_strategy() const;

    [[nodiscard]] std::string hidden_name(std::string_view suffix) const { return prefix + std::string(suffix); }

    // Whether the objects belong to the table's owner. Anyone could link someone else's table into a view of their own.
    [[nodiscard]] bool is_trusted() const;
};

// These read the catalogs without locking anything.
std::optional<Definition> read_definition(Oid view);
std::vector<Definition> definitions_using(Oid relation);  // as one of their objects or as a source; trusted or not
std::optional<Definition> find_definition(Oid table);
std::optional<Definition> find_definition(const std::string& prefix);
std::optional<Definition> definition_of_hidden(Oid relation);  // for one in the data schema
std::vector<Definition> all_definitions();

// Raises an error if the relation is not a rollup.
Definition get_definition(Oid table);

void require_known_format(const Definition& definition);

// Creates or replaces the view.
void write_definition(Definition& definition);

// All of a definition but its links and sources, as SQL for an array of texts, and back from that array.
std::string options_sql(const Definition& definition);
void read_options(Datum array, Definition& definition);

// The settings that change a query's result, with their present values.
pg::Settings current_settings();

}  // namespace rollup::catalog
