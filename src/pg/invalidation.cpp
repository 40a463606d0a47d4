#include "pg/invalidation.h"

#include "pg/error.h"

namespace rollup::pg {

void on_relation_change(RelcacheCallbackFunction callback) {
    static auto& callbacks = *new std::vector<RelcacheCallbackFunction>;
    const RelcacheCallbackFunction call_all = [](Datum, Oid relation) noexcept {
        for (const RelcacheCallbackFunction each : callbacks) each(0, relation);
    };
    if (callbacks.empty()) call(CacheRegisterRelcacheCallback, call_all, Datum{0});
    callbacks.push_back(callback);
}

}  // namespace rollup::pg
