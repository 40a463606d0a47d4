#include "catalog/hll.h"

#include "pg/catalog.h"

namespace rollup::catalog {
namespace {

// log2m, regwidth, expthresh, sparseon, and the most sparse registers.
using HllDefaults = std::array<int64, 5>;
constexpr HllDefaults hll_built_in{11, 5, -1, 1, -1};

std::optional<HllDefaults> owed_defaults;

// Finds only a function in C. Only a superuser can make one, so no user's function is called here.
Oid hll_function(const char* name, int arguments) {
    return pg::call([&] {
        Oid found = InvalidOid;
        CatCList* rows = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
        for (int i = 0; i < rows->n_members; i++) {
            const auto* row = pg::row_of<Form_pg_proc>(&rows->members[i]->tuple);
            if (row->prolang == ClanguageId && row->pronargs == arguments) found = row->oid;
        }
        ReleaseSysCacheList(rows);
        return found;
    });
}

// Sets hll's defaults and returns the previous ones, or nothing without hll.
std::optional<HllDefaults> exchange_defaults(const HllDefaults& wanted) {
    const Oid set_defaults = hll_function("hll_set_defaults", 4);
    if (set_defaults == InvalidOid) return std::nullopt;
    const Oid set_max_sparse = hll_function("hll_set_max_sparse", 1);
    return pg::call([&] {
        HllDefaults before{};
        HeapTupleHeader row =
            DatumGetHeapTupleHeader(OidFunctionCall4(set_defaults, Int32GetDatum(wanted[0]), Int32GetDatum(wanted[1]),
                                                     Int64GetDatum(wanted[2]), Int32GetDatum(wanted[3])));
        for (AttrNumber field = 1; field <= 4; field++) {
            bool is_null = false;
            const Datum value = GetAttributeByNum(row, field, &is_null);
            before[field - 1] = field == 3 ? DatumGetInt64(value) : DatumGetInt32(value);
        }
        before[4] = DatumGetInt32(OidFunctionCall1(set_max_sparse, Int32GetDatum(wanted[4])));
        return before;
    });
}

}  // namespace

std::string current_hll_defaults() {
    restore_hll_defaults();
    const auto current = exchange_defaults(hll_built_in);
    if (!current) return "";
    exchange_defaults(*current);
    return fmt::to_string(fmt::join(*current, " "));
}

void with_hll_defaults(const std::string& pinned, const std::function<void()>& body) {
    restore_hll_defaults();
    HllDefaults wanted = hll_built_in;
    if (!pinned.empty()) {
        std::istringstream numbers(pinned);
        for (int64& number : wanted) numbers >> number;
    }
    const auto before = exchange_defaults(wanted);
    // A parallel worker would run with hll's built-in defaults.
    if (before && wanted != hll_built_in) pg::set("max_parallel_workers_per_gather", "0");
    if (!before || *before == wanted) return body();
    try {
        body();
    } catch (...) {
        owed_defaults = before;
        throw;
    }
    owed_defaults.reset();
    exchange_defaults(*before);
}

bool owes_hll_defaults() { return owed_defaults.has_value(); }

void restore_hll_defaults() {
    if (const auto owed = std::exchange(owed_defaults, std::nullopt)) exchange_defaults(*owed);
}

}  // namespace rollup::catalog
