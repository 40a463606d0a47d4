#include "random/model.h"

#include "random/adaptable.h"

namespace rollup::test {
namespace {

bool reads(const Rollup& definition, const std::string& name) { return mentions(text_of(definition), name); }

}  // namespace

Names Model::sources_of(const Rollup& definition) const {
    Names sources;
    for (const Table& table : schema->tables) {
        if (reads(definition, table.name)) sources.insert(table.name);
    }
    if (reads(definition, view_name)) sources.insert(viewed);
    return sources;
}

Names Model::wal_sources() const {
    Names sources;
    for (const auto& [name, rollup] : rollups) {
        if (!rollup.from_wal) continue;
        sources.merge(sources_of(*rollup.definition));
        sources.insert(rollup.former_sources.begin(), rollup.former_sources.end());
    }
    return sources;
}

void Model::follow(const Step& ddl) {
    for (auto& [name, rollup] : rollups) {
        const Rollup& definition = *rollup.definition;
        const bool is_source = sources_of(definition).contains(ddl.table);
        if (ddl.effect == Step::Effect::replaces_view && reads(definition, view_name)) {
            rollup.may_rebuild = true;
            rollup.former_sources.insert(viewed);
        }
        if (is_source && ddl.effect == Step::Effect::rebuilds) rollup.may_rebuild = true;
        if (is_source && ddl.effect == Step::Effect::retypes && reads(definition, ddl.column))
            rollup.may_rebuild = true;
    }
    if (ddl.effect == Step::Effect::replaces_view) viewed = ddl.table;
}

}  // namespace rollup::test
