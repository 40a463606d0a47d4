#include "audit/culprits.h"

#include "analyze/lineage/origins.h"
#include "audit/attempting.h"
#include "audit/source_rows.h"
#include "catalog/rights.h"
#include "live/overlay.h"
#include "refresh/bad_rows.h"

namespace rollup::audit {
namespace {

class Inquiry {
public:
    explicit Inquiry(const catalog::Rollup& rollup) : rollup_(rollup), tables_(tables_read(rollup)) {
        // The caller's rights are checked before anything runs.
        publish_blamed();
        for (const Oid table : tables_) fetch_as_caller(table, "to_jsonb(source.*)", workspace_);
        std::ranges::copy_if(tables_, std::back_inserter(filtered_),
                             [](Oid table) { return catalog::is_filtered(table, GetUserId()); });
        find_hidden();
        // A failed refresh also rolls back its refreshes of upstream rollups. The bad row may thus exist only in their
        // live rows.
        for (const auto& [source, table] : rollup.upstream) read_live_.insert(table);
        if (std::ranges::any_of(filtered_, [&](Oid table) { return read_live_.contains(table); })) read_live_.clear();
    }

    void run(const std::function<void(const Culprit&)>& visit) {
        std::string failure;
        catalog::as_owner(rollup_.definition, [&] {
            failure = failure_of("TABLE " + pg::relation_sql(rollup_.definition.query));
            if (!failure.empty()) find_blame();
        });
        if (visit_blamed(visit) == 0 && !failure.empty()) blame_.of_no_row = failure;
        if (!blame_.of_no_row.empty()) visit({InvalidOid, 0, blame_.of_no_row});
        workspace_.close();
    }

private:
    void find_hidden() {
        if (filtered_.empty()) return;
        const pg::Select ids{
            core::union_all(core::each(
                filtered_,
                [](Oid table) { return core::select({"concat(tableoid, ctid) AS id"}, pg::relation_sql(table)); })),
            pg::Planning::once};
        pg::Rows all;
        pg::Rows visible;
        catalog::as_owner(rollup_.definition, [&] { all = pg::run(ids, workspace_); });
        pg::as_role(GetUserId(), {}, [&] { visible = pg::run(ids, workspace_); });
        hidden_ = hidden_ids(all, visible, workspace_);
    }

    // Empty if the statement runs to its end.
    std::string failure_of(const std::string& sql) {
        const auto adjust = [&](Query* query) {
            if (!filtered_.empty()) hide_rows(query, filtered_, hidden_);
            if (!read_live_.empty()) live::looking_through(rollup_)(query);
        };
        try {
            pg::subtransaction([&] {
                pg::Cursor cursor({sql, pg::Planning::once, {}, adjust}, workspace_);
                while (cursor.next() != nullptr) pg::check_interrupts();
                cursor.close();
            });
        } catch (const pg::Error& error) {
            if (!refresh::may_come_from_a_row(error)) throw;
            return error.what();
        }
        return "";
    }

    void find_blame() {
        try {
            pg::subtransaction([&] {
                if (run_guarded(false).empty()) return;
                if (std::string left = run_guarded(true); !left.empty()) blame_.of_no_row = std::move(left);
            });
        } catch (const pg::Error& error) {
            // The guarded query may be invalid. For example, a view's row with an added column for ids no longer has
            // the view's type. The query's own error is then listed with no row.
            if (ERRCODE_TO_CATEGORY(error.sqlstate()) != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION) throw;
            pg::report(NOTICE, {"could not find which source rows cause this query's error", error.what()});
        }
    }

    // Returns the error that no guard caught.
    std::string run_guarded(bool thorough) {
        analyze::GuardedQuery query = analyze::guarded(pg::view_query(rollup_.definition.query), thorough, read_live_);
        Attempting attempting(std::move(query.attempts), blame_, workspace_);
        std::string failure = failure_of(query.sql);
        attempting.open_bundles();
        return failure;
    }

    static bool has_place(const std::string& id) { return id.find(analyze::value_mark) == std::string::npos; }

    void publish_blamed() {
        const pg::Rows ids = workspace_.make(pg::describe({{"id", TEXTOID, DEFAULT_COLLATION_OID}}));
        for (const auto& [id, error] : blame_.rows) {
            Datum value = pg::to_text(id);
            bool is_null = false;
            if (has_place(id)) ids.add(&value, &is_null);
        }
        workspace_.publish("_blamed_", ids);
        pg::as_role(GetUserId(), {}, [&] {
            workspace_.publish("_ids_", pg::run({split_ids("_blamed_"), pg::Planning::once}, workspace_));
        });
    }

    int64 visit_blamed(const std::function<void(const Culprit&)>& visit) {
        int64 count = 0;
        publish_blamed();
        for (const Oid table : tables_) {
            fetch_as_caller(table, "to_jsonb(source.*)", workspace_, true).each([&](TupleTableSlot* row) {
                std::string id = pg::to_string(row->tts_values[0]);
                // A partition's row is listed once, though the query may read it through its parent too.
                const auto blamed = blame_.rows.extract(id.insert(id.find('('), "/"));
                if (blamed.empty()) return;
                visit({table, row->tts_values[1], blame_.errors[blamed.mapped()]});
                count++;
            });
        }
        for (const auto& [id, error] : blame_.rows) {
            if (has_place(id)) continue;
            pg::check_interrupts();
            const Oid table = atooid(id.c_str());
            std::string json = id.substr(id.find(analyze::value_mark) + 1);
            std::ranges::replace(json, analyze::space_in_value, ' ');
            const Datum data = pg::call([&] { return DirectFunctionCall1(jsonb_in, CStringGetDatum(json.c_str())); });
            visit({table, data, blame_.errors[error]});
            count++;
        }
        return count;
    }

    const catalog::Rollup& rollup_;
    std::vector<Oid> tables_;
    std::vector<Oid> filtered_;  // those whose row security applies to the caller
    std::string hidden_;
    std::set<Oid> read_live_;
    pg::Workspace workspace_;
    Blame blame_;
};

}  // namespace

void each_culprit(const catalog::Rollup& rollup, const std::function<void(const Culprit&)>& visit) {
    Inquiry(rollup).run(visit);
}

}  // namespace rollup::audit
