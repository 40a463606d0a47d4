// What rollup.attempt() and rollup.bundle() do while a guarded query runs. See analyze/lineage/attempts.h.
#pragma once

#include "analyze/lineage/attempts.h"
#include "pg/rows.h"

namespace rollup::audit {

// For each source row, the first error that it helped to cause.
struct Blame {
    std::vector<std::string> errors;
    std::unordered_map<std::string, size_t> rows;  // by id, as analyze/lineage/origins.h has them
    std::string of_no_row;                         // the first error that had no row behind it
};

class Attempting {
public:
    // It serves the two functions for as long as it exists.
    Attempting(std::vector<analyze::Attempt> attempts, Blame& blame, pg::Workspace& workspace);
    Attempting(const Attempting&) = delete;
    Attempting& operator=(const Attempting&) = delete;
    ~Attempting();

    // Raises an error unless there is one.
    static Attempting& current();

    Datum attempt(FunctionCallInfo call);
    Datum bundle(Datum ids);

    // Passes the blame from bundles on to their rows.
    void open_bundles();

private:
    struct Prepared {
        EState* executor = nullptr;
        ExprState* expression = nullptr;
    };

    size_t number_of(FunctionCallInfo call) const;
    NullableDatum evaluate(size_t number, const NullableDatum* values);
    void blame(const std::string& ids, size_t error);

    std::vector<analyze::Attempt> attempts_;
    std::vector<Prepared> prepared_;
    Blame& blame_;
    MemoryContext memory_;
    pg::Rows bundles_;
    std::unordered_set<std::string> blamed_bundles_;
    std::unordered_map<std::string, size_t> unopened_;
    Attempting* outer_;
};

}  // namespace rollup::audit
