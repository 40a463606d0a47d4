// Seals and expires groups by their age, as rollup.retain has asked.
#pragma once

#include "catalog/seals.h"

namespace rollup::ageing {

// Raises an error unless the rollup's groups have an age by this key.
void require_time_key(const catalog::Rollup& rollup, const std::string& key);

// An interval, to and from the text that a definition holds.
std::string age_text(Datum interval);
Datum age_of(const std::string& text);

// Either the sealing or the expiry that a rollup's retention asks for, as of the start of the transaction and under the
// active snapshot.
class Retaining {
public:
    // The kind is `aged` or `expired`.
    Retaining(Oid table, catalog::SealKind kind);

    // Whether some buckets have come of age since the last time.
    [[nodiscard]] bool is_due() const;

    // The rollup whose open groups keep even the oldest bucket from expiring, or InvalidOid.
    [[nodiscard]] Oid obstacle() const;

    // Seals or expires the buckets that are due. The caller must be as for close_groups(). An expiry goes only as far
    // as the downstream rollups allow. Returns the rollup that stopped it, or InvalidOid.
    [[nodiscard]] Oid close() const;

private:
    [[nodiscard]] bool is_blank() const;
    [[nodiscard]] catalog::Seal seal(const char* op, Datum bound) const;
    [[nodiscard]] std::string buckets_sql(const std::string& list) const;

    std::shared_ptr<const catalog::Rollup> rollup_;
    catalog::SealKind kind_;
    int position_ = 0;
    Oid type_ = InvalidOid;
    std::optional<Datum> bound_;  // the first bucket that is too young
};

}  // namespace rollup::ageing
