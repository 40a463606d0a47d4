#include "citus/nodes.h"

#include "catalog/nodes.h"
#include "citus/copying.h"
#include "citus/dropping.h"
#include "citus/merging.h"
#include "citus/sealing.h"
#include "citus/serving.h"
#include "citus/settings.h"
#include "citus/spreading.h"
#include "refresh/refresh.h"

namespace rollup::citus {
namespace {

// The dearest method of any shard stands for all.
catalog::HistoryEntry summed(const std::map<int64, Message>& last_words, TimestampTz started_at) {
    catalog::HistoryEntry entry{.started_at = started_at, .reason = "nothing has changed"};
    for (const auto& [shard, word] : last_words) {
        entry.changes += std::stoll(word.at(at_changes).value());
        entry.rows_written += std::stoll(word.at(at_rows_written).value());
        if (!refresh::is_dearer(word[at_method].value(), entry.method)) continue;
        entry.method = word[at_method].value();
        entry.reason = fmt::format("on shard {}, {}", shard, word[at_reason].value());
    }
    return entry;
}

class CitusNodes final : public catalog::Nodes {
public:
    void settle(Oid table) const override { citus::settle(table); }
    void recall(const catalog::Definition& rollup) const override { citus::recall(rollup); }
    void follow(const catalog::Definition& rollup) const override { citus::follow(rollup); }
    void prepare_drop(const catalog::Definition& rollup) const override { citus::prepare_drop(rollup); }
    void drop(const std::vector<catalog::Definition>& rollups, DropBehavior behavior) const override {
        drop_shared(rollups, behavior);
    }

    [[nodiscard]] catalog::HistoryEntry refresh(const catalog::Definition& rollup, const catalog::Pipeline& pipeline,
                                                const std::string& method) const override {
        const TimestampTz started_at = GetCurrentTimestamp();
        Order order{"refresh", {method}};
        for (const auto& [table, member] : pipeline.rollups) order.arguments.push_back(member.prefix);
        return summed(rollup.spread == catalog::Spread::merged ? refresh_copy(rollup, order) : send(rollup, order),
                      started_at);
    }

    void require_pinned_settings(const catalog::Definition& rollup) const override {
        citus::require_pinned_settings(rollup);
    }
    void require_replicable(Relation table) const override { citus::require_replicable(table); }
    void close_groups(const catalog::Definition& rollup, const catalog::Seal& seal) const override {
        citus::close_groups(rollup, seal);
    }
    [[nodiscard]] Oid reader_in_the_way(const catalog::Definition& rollup,
                                        const std::string& condition) const override {
        return citus::reader_in_the_way(rollup, condition);
    }
    [[nodiscard]] bool sweep() const override {
        const bool has_adopted = adopt_new_shards();
        return drop_leftovers() && has_adopted;
    }
};

}  // namespace

void install_nodes() {
    static const CitusNodes instance;
    catalog::nodes = &instance;
}

}  // namespace rollup::citus
