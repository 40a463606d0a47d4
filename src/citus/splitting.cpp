#include "citus/splitting.h"

#include "analyze/translate/aggregates.h"
#include "analyze/translate/query.h"
#include "citus/partials.h"
#include "pg/queries.h"

namespace rollup::citus {
namespace {

Node* part_reference(size_t position, const Node* like) {
    return pg::node(pg::call(makeVar, 1, static_cast<AttrNumber>(position + 1), pg::type_of(like),
                             pg::call(exprTypmod, like), pg::collation_of(like), 0));
}

bool is_listed(const TargetEntry* target, List* clauses) {
    return target->ressortgroupref != 0 &&
           pg::call(get_sortgroupref_clause_noerr, target->ressortgroupref, clauses) != nullptr;
}

void read_parts(Query* merge, size_t columns) {
    RangeTblEntry* entry = pg::call([] { return makeNode(RangeTblEntry); });
    entry->rtekind = RTE_CTE;
    entry->ctename = const_cast<char*>(parts_name);
    entry->inFromCl = true;
    std::vector<String*> names;
    while (names.size() < columns)
        names.push_back(pg::call(makeString, pg::call(pstrdup, part_column(names.size()).c_str())));
    entry->eref = pg::call(makeAlias, parts_name, pg::list_of(names));
    const Query* plain = pg::select_from({entry});
    merge->rtable = plain->rtable;
    merge->jointree = plain->jointree;
    merge->cteList = NIL;
    merge->hasRecursive = false;
    merge->setOperations = nullptr;
}

void without_limit(Query* query) {
    query->limitCount = query->limitOffset = nullptr;
    query->limitOption = LIMIT_OPTION_COUNT;
}

// Whether every DISTINCT aggregate counts a key, and a group has one part on each shard. Other DISTINCT aggregates and
// grouping sets make the parts finer, and a key may then be in several.
bool counts_only_keys(Query* level, const Locality& locality) {
    return level->groupingSets == NIL && !pg::contains(level, [&](Node* node, int depth) {
               const auto* call = PG_AS(Aggref, node);
               if (call == nullptr || call->aggdistinct == NIL || depth > 1) return false;
               const auto* value = PG_AS(Var, analyze::arguments_of(call).at(0));
               return call->aggfnoid != F_COUNT_ANY || value == nullptr ||
                      !locality.sure_inputs.contains({value->varno, value->varattno});
           });
}

// Each shard groups its own rows, and the merge groups those groups.
class GroupSplitter {
public:
    GroupSplitter(Query* level, const Locality& locality)
        : merge_(level), part_(pg::copy(level)), counts_only_keys_(counts_only_keys(level, locality)) {
        for (const TargetEntry* target : pg::items<TargetEntry>(level->targetList)) {
            if (is_listed(target, level->groupClause)) group_keys_.push_back(pg::node(target->expr));
        }
        part_->targetList = part_->groupClause = part_->groupingSets = part_->windowClause = NIL;
        part_->sortClause = part_->distinctClause = NIL;
        part_->havingQual = nullptr;
        part_->groupDistinct = part_->hasDistinctOn = false;
        without_limit(part_);
    }

    Query* run() {
        const pg::Replacer replace = [&](Node* node, int depth) { return merged(node, depth); };
        for (TargetEntry* target : pg::items<TargetEntry>(merge_->targetList)) {
            Node* value = pg::node(target->expr);
            value = is_listed(target, merge_->groupClause) ? column(value, true) : pg::rewrite(value, replace);
            target->expr = reinterpret_cast<Expr*>(value);
        }
        merge_->havingQual = pg::rewrite(merge_->havingQual, replace);
        for (Node* dependent : dependents_) pg::add_group_key(merge_, dependent, false);
        if (outputs_.empty()) column(pg::parse_expression("count(*)", {}), false);
        read_parts(merge_, outputs_.size());
        return part_;
    }

private:
    static auto find(const std::vector<Node*>& trees, const Node* wanted) {
        return std::ranges::find_if(trees, [&](const Node* tree) { return pg::call(equal, tree, wanted); });
    }

    Node* column(Node* value, bool is_key) {
        const size_t position = find(outputs_, value) - outputs_.begin();
        if (position == outputs_.size()) {
            outputs_.push_back(value);
            is_key ? pg::add_group_key(part_, pg::copy(value), true) : pg::add_target(part_, pg::copy(value));
        }
        return part_reference(position, value);
    }

    Node* merged(Node* node, int depth) {
        const auto* var = PG_AS(Var, node);
        const auto* call = PG_AS(Aggref, node);
        if (depth > 0) {
            const auto levels = static_cast<Index>(depth);
            if ((var != nullptr && var->varlevelsup == levels) || (call != nullptr && call->agglevelsup == levels))
                throw Crossing{"a subquery refers to groups that reach across shards"};
            return nullptr;
        }
        if (!IsA(node, Const) && find(group_keys_, node) != group_keys_.end()) return column(node, true);
        // A column that is not in GROUP BY depends on a primary key that is.
        if (var != nullptr) return dependents_.emplace_back(column(node, true));
        if (call == nullptr) return nullptr;
        return merged_aggregate(
            call, counts_only_keys_,
            {[&](Node* key) { return column(key, true); }, [&](Node* measure) { return column(measure, false); }});
    }

    Query* merge_;
    Query* part_;
    bool counts_only_keys_;
    std::vector<Node*> group_keys_;
    std::vector<Node*> outputs_;
    std::vector<Node*> dependents_;
};

// The first rows of all shards are among the first rows of each.
void limit_part(Query* part) {
    if (part->limitCount == nullptr || part->limitOffset == nullptr) {
        part->limitOffset = nullptr;
        return;
    }
    Node* sum = pg::parse_expression("a + coalesce(b, 0)", {{"a", part->limitCount}, {"b", part->limitOffset}});
    part->limitCount = pg::call(eval_const_expressions, nullptr, sum);
    part->limitOffset = nullptr;
}

// Each shard does all of the level, and the merge repeats its DISTINCT and its LIMIT.
Query* split_rows(Query* merge, Locality::Step crossing) {
    Query* part = pg::copy(merge);
    std::vector<TargetEntry*> sent = pg::items<TargetEntry>(part->targetList);
    std::vector<TargetEntry*> read;
    for (TargetEntry* target : sent) {
        if (target->resjunk && !is_listed(target, part->sortClause) && !is_listed(target, part->distinctClause))
            continue;
        TargetEntry* own = read.emplace_back(pg::copy(target));
        own->expr = reinterpret_cast<Expr*>(part_reference(read.size() - 1, pg::node(target->expr)));
        own->resno = static_cast<AttrNumber>(read.size());
        target->resjunk = false;
    }
    std::stable_partition(sent.begin(), sent.end(), std::not_fn(&TargetEntry::resjunk));
    for (size_t i = 0; i < sent.size(); i++) sent[i]->resno = static_cast<AttrNumber>(i + 1);
    part->targetList = pg::list_of(sent);
    crossing == Locality::limit ? limit_part(part) : without_limit(part);
    if (part->limitCount == nullptr && !part->hasDistinctOn) part->sortClause = NIL;

    merge->targetList = pg::list_of(read);
    merge->groupClause = merge->groupingSets = merge->windowClause = NIL;
    merge->havingQual = nullptr;
    if (crossing != Locality::distinct) merge->distinctClause = NIL;
    read_parts(merge, read.size());
    return part;
}

}  // namespace

std::string part_column(size_t position) { return fmt::format("_p{}", position + 1); }

Query* split(Query* level, const Locality& locality) {
    if (locality.crossing == Locality::windows && !analyze::is_grouped(level))
        throw Crossing{"it has " + describe(locality.crossing)};
    const bool regroups = locality.crossing == Locality::grouping || locality.crossing == Locality::windows;
    return regroups ? GroupSplitter(level, locality).run() : split_rows(level, locality.crossing);
}

}  // namespace rollup::citus
