// Runs a plan's statements in the server. It writes patches to the stages' tables, or only lays them over those.
#pragma once

#include "catalog/rollup.h"
#include "core/machine.h"
#include "pg/select.h"

namespace rollup::engine {

class Sealed;

enum class Effect { write, overlay };

// Tids that a source no longer has, and rows, laid out like its changes, that it has besides.
struct SourceOverlay {
    pg::Rows replaced;
    pg::Rows added;
};

class ServerMachine final : public core::Machine {
public:
    ServerMachine(const catalog::Rollup& rollup, pg::Workspace& workspace, Effect effect,
                  std::span<const pg::Parameter> parameters);

    // Without this, the stages are taken to hold all their groups.
    void follow(Sealed& sealed) { sealed_ = &sealed; }
    void set_changes(const std::map<int, pg::Rows>& changes);
    // Puts fewer rows in their place, where the plan allows it. They must not be cancelled against each other.
    void condense_changes();
    void overlay_source(int source, const SourceOverlay& overlay);
    pg::Rows select(const std::string& query, pg::Planning planning);

    std::string source(int index) override;
    std::string attribute(int source, int number) override;
    std::optional<core::NamedRows> source_changes(int index) override;
    std::string stored(core::NodeId stage) override;
    core::NamedRows run(const std::string& name, const std::string& query, bool reusable) override;
    std::optional<core::NamedRows> run_condensing(const std::string& name, const std::string& query,
                                                  const core::Condensing& how) override;
    void discard(const std::string& name) override { workspace_.discard(name); }
    std::vector<core::Strings> values(const std::string& query) override;
    bool any(const core::NamedRows& rows, const std::string& column) override;
    bool lacks_groups(core::NodeId stage) override;
    core::NamedRows still_kept(const std::string& name, core::NodeId stage, const core::NamedRows& rows) override;
    core::NamedRows match(const std::string& name, core::NodeId stage, const core::NamedRows& probes) override;
    core::NamedRows surround(const std::string& name, core::NodeId stage, const core::NamedRows& changes,
                             const core::Surroundings& wanted) override;
    core::NamedRows apply_patch(const std::string& name, core::NodeId stage, const core::NamedRows& patch) override;

private:
    core::NamedRows publish(const std::string& name, const pg::Rows& rows);
    [[nodiscard]] bool reads_large_backlog(const std::string& query) const;

    const catalog::Rollup& rollup_;
    pg::Workspace& workspace_;
    Effect effect_;
    Sealed* sealed_ = nullptr;
    std::span<const pg::Parameter> parameters_;
    std::map<int, core::NamedRows> changes_;
    std::map<core::NodeId, std::string> overlays_;
    std::map<int, std::string> source_overlays_;
    std::set<std::string> steps_run_;
    int64 cached_text_ = 0;
};

// The parameters that every statement of a plan has: now() for the new rows, and for the stored ones.
std::vector<pg::Parameter> clock_parameters(TimestampTz stored_clock);

}  // namespace rollup::engine
