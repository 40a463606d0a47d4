// Runs a plan's statements in the server. It writes patches to the stages' tables, or only lays them over those.
#pragma once

#include "catalog/rollup.h"
#include "core/machine.h"
#include "pg/select.h"

namespace rollup::engine {

enum class Effect { write, overlay };

// Row ids that a source no longer has, and rows, laid out like its changes, that it has besides.
struct SourceOverlay {
    pg::Rows replaced;
    pg::Rows added;
};

class Machine final : public core::Machine {
public:
    Machine(const catalog::Rollup& rollup, pg::Workspace& workspace, Effect effect,
            std::span<const pg::Parameter> parameters);

    void set_changes(const std::map<int, pg::Rows>& changes);
    // Puts fewer rows in their place, where the plan allows it. They must not be cancelled against each other.
    void condense_changes();
    void overlay_source(int source, const SourceOverlay& overlay);
    pg::Rows select(const std::string& query, pg::Planning planning);

    // The stage that NAME holds makes no changes for the nodes above it. Its patch is left here for the caller.
    [[nodiscard]] const pg::Rows& patch_to_result() const { return patch_to_result_; }

    std::string source(int index) override;
    std::string attribute(int source, int number) override;
    std::optional<core::Relation> source_changes(int index) override;
    std::string stored(core::NodeId stage) override;
    core::Relation run(const std::string& name, const std::string& query, bool reusable) override;
    std::vector<core::Strings> values(const std::string& query) override;
    bool any(const core::Relation& rows, const std::string& column) override;
    core::Relation match(const std::string& name, core::NodeId stage, const core::Relation& probes) override;
    core::Relation patch(const std::string& name, core::NodeId stage, const core::Relation& patch) override;

private:
    core::Relation publish(const std::string& name, const pg::Rows& rows);

    const catalog::Rollup& rollup_;
    pg::Workspace& workspace_;
    Effect effect_;
    std::span<const pg::Parameter> parameters_;
    std::map<int, core::Relation> changes_;
    std::map<core::NodeId, std::string> overlays_;
    std::map<int, std::string> source_overlays_;
    pg::Rows patch_to_result_;
    int64 cached_text_ = 0;
};

// The parameters that every statement of a plan has: now() for the new rows, and for the stored ones.
std::vector<pg::Parameter> clock_parameters(TimestampTz stored_clock);

}  // namespace rollup::engine
