// With L and R for the new rows and dL and dR for the changes, the old left rows are L - dL, and
//
//   d(L join R) = dL join R + (L - dL) join dR
//
// The other kinds of join are linear in their left side too, so their first term is the same. For the second they need
// the flips: the old left rows that gained their first partner (+1) or lost their last (-1).
#include "core/covering.h"
#include "core/crossing.h"

namespace rollup::core {
namespace {

bool gives_right_columns(const Join& join) { return join.kind == Join::inner || join.kind == Join::left_outer; }

std::string joined(const std::string& left, const char* how, const std::string& right, const Expr& condition) {
    return nested(left, "l") + "\n" + how + " " + nested(right, "r") + " ON " + condition.sql;
}

std::string exists(const std::string& right, const Expr& condition) {
    return "EXISTS " + nested(select({}, nested(right, "r"), condition.sql));
}

// The select list, with a value for the mark.
Strings marking(const Join& join, const Columns& out, const std::string& value) {
    return each(out,
                [&](ColumnId c) { return join.kind == Join::mark && c == join.marked ? as(value, name(c)) : name(c); });
}

// A FROM clause for a node's present rows. Names are unique across a plan, so its joins need no subqueries.
std::string flat_from(Evaluation& run, NodeId id) {
    const Node& node = run.plan().nodes[id];
    const auto* join = std::get_if<Join>(&node.op);
    if (join == nullptr || !gives_right_columns(*join) || (node.apart && id != run.node()))
        return nested(run.current(id), "l");
    return fmt::format("{}\n{} {} ON {}", flat_from(run, join->left), join->kind == Join::inner ? "JOIN" : "LEFT JOIN",
                       nested(run.current(join->right.node), fmt::format("r{}", id)), join->right.condition.sql);
}

// What the present left rows need to become the old ones.
Strings undone_left(const Join& join, Evaluation& run) {
    const Changes& changes = run.changes(join.left);
    if (!changes) return {};
    return {
        select(names(run.columns(join.left)) + Strings{as("-_sign", column::sign)}, nested(changes.query, "changes"))};
}

// The old left rows, each with a sign.
Strings old_left(const Join& join, Evaluation& run) {
    const Strings list = names(run.columns(join.left)) + Strings{as("1", column::sign)};
    return each(run.branches(join.left), [&](const std::string& rows) { return select(list, nested(rows, "new")); }) +
           undone_left(join, run);
}

Strings old_left_with(const Join& join, Evaluation& run, const SignedRows& changes, const Expr& on,
                      const Columns& out) {
    const auto term = [&](const std::string& left) {
        return select(names(out) + Strings{as("l._sign * r._sign", column::sign)},
                      joined(left, "JOIN", changes.query, on));
    };
    if (const auto few = run.condensed(join.left, exists(changes.query, on))) return {term(*few)};
    if (const auto present = probed(run, join.left, changes, on, out))
        return Strings{*present} + each(undone_left(join, run), term);
    return each(old_left(join, run), term);
}

// The inner join of signed left rows with the present right ones.
Strings present_right_with(const Join& join, Evaluation& run, const SignedRows& changes, const Expr& on,
                           const Columns& out) {
    if (const auto few = run.condensed(join.right.node, exists(changes.query, on)))
        return {select(names(out) + Strings{as("l._sign * r._sign", column::sign)},
                       joined(changes.query, "JOIN", *few, on))};
    if (const auto in_order = probed(run, join.right.node, changes, on, out)) return {*in_order};
    return each(run.branches(join.right.node), [&](const std::string& rows) {
        return select(signed_names(out), joined(changes.query, "JOIN", rows, on));
    });
}

// The inner join of the right side's changes with the old left rows.
Strings from_right_changes(const Join& join, Evaluation& run, const Narrowed& changes, const Expr& on,
                           const Columns& out) {
    const auto meet = [&](const SignedRows& rows, const Expr& how) { return old_left_with(join, run, rows, how, out); };
    return (changes.rest ? meet(*changes.rest, on) : Strings{}) + crossed(run, changes, on, meet);
}

// The select list of left rows that have no partner.
Strings padded(const Join& join, Evaluation& run, const Columns& out) {
    return each(
        out, [&](ColumnId c) { return holds(run.columns(join.left), c) ? name(c) : as(run.plan().null(c), name(c)); });
}

// The join of the left side's changes with the present right rows.
Strings from_left_changes(const Join& join, Evaluation& run, const Columns& out) {
    const Expr& on = join.right.condition;
    const Narrowed changes =
        narrow(run, "left", join.moving_left, {run.changes(join.left).query, run.columns(join.left)});
    const auto meet = [&](const SignedRows& rows, const Expr& how) {
        return present_right_with(join, run, rows, how, out);
    };
    Strings terms;
    if (changes.rest) {
        terms = join.kind == Join::inner
                    ? meet(*changes.rest, on)
                    : Strings{with_present_right(join, run, changes.rest->query, out, {column::sign})};
    }
    if (join.kind == Join::left_outer && !changes.moves.empty()) {
        terms.push_back(select(padded(join, run, out) + Strings{column::sign}, nested(changes.moved, "l"),
                               "NOT " + exists(run.current(join.right.node), on)));
    }
    return std::move(terms) + crossed(run, changes, on, meet);
}

// Where a left row may have any number of partners, they are counted for the rows that a change touches. `pairs` is the
// inner join of the old left rows with the changes: unlike a semi join, the planner can always start that from the
// changes.
std::string counted_flips(const Join& join, Evaluation& run, const std::string& changes, const Strings& pairs) {
    if (pairs.empty()) return "";
    const Strings columns = names(run.columns(join.left));
    const Strings samples = samples_of(columns);
    // _product is the number of the row's copies times the number of partners that each has gained.
    const NamedRows touched =
        run.run("touched", run.node(),
                select(samples + Strings{as("sum(_sign)", "_product"), as("row_number() OVER ()", "_number")},
                       nested(union_all(pairs), "pairs")) +
                    group_by({image(columns)}) + "\nHAVING sum(_sign) <> 0");
    if (touched.rows == 0) return "";
    run.note_recompute();
    const auto total = [&](const std::string& right, const char* value) {
        return select({"_number", as(value, "_total")},
                      joined("TABLE " + touched.name, "JOIN", right, join.right.condition)) +
               group_by({"_number"});
    };
    return select(columns + Strings{as("CASE WHEN _product > 0 THEN 1 ELSE -1 END", column::sign)},
                  touched.name + "\nJOIN " + nested(total(changes, "sum(r._sign)"), "gained") +
                      " USING (_number)\nLEFT JOIN " + nested(total(run.current(join.right.node), "count(*)"), "now") +
                      " USING (_number),\nrollup.series(1, abs(_product / gained._total))",
                  "coalesce(now._total, 0) = greatest(gained._total, 0)");
}

std::optional<NamedRows> flips(const Join& join, Evaluation& run) {
    const Join::Side& side = join.partners ? *join.partners : join.right;
    const Changes& changes = run.changes(side.node);
    if (!changes) return std::nullopt;
    // A change to columns that the condition does not read flips nothing.
    Columns read;
    std::ranges::copy_if(run.columns(side.node), std::back_inserter(read),
                         [&](ColumnId c) { return holds(side.condition.columns, c); });
    const NamedRows net = run.run("partners", run.node(), cancelled(changes.query, read));
    if (net.rows == 0) return std::nullopt;
    const std::string rows = "TABLE " + net.name;
    const Narrowed narrowed = narrow(run, "partners", join.moving_partners, {rows, read});
    const Strings pairs = from_right_changes(join, run, narrowed, side.condition, run.columns(join.left));
    const std::string query =
        join.partners || join.at_most_one ? union_all(pairs) : counted_flips(join, run, rows, pairs);
    if (query.empty()) return std::nullopt;
    const NamedRows found = run.run("flips", run.node(), query);
    return found.rows > 0 ? std::optional(found) : std::nullopt;
}

Strings flipped_rows(const Join& join, Evaluation& run, const NamedRows& flips, const Columns& out) {
    const auto term = [&](const Strings& list, const char* sign) {
        return select(list + Strings{as(sign, column::sign)}, flips.name);
    };
    if (join.kind == Join::mark)
        return {term(marking(join, out, "true"), "_sign"), term(marking(join, out, "false"), "-_sign")};
    return {term(padded(join, run, out), join.kind == Join::semi ? "_sign" : "-_sign")};
}

}  // namespace

std::string with_present_right(const Join& join, Evaluation& run, const std::string& left, const Columns& out,
                               const Strings& extra) {
    const std::string right = run.current(join.right.node);
    const Expr& on = join.right.condition;
    switch (join.kind) {
        case Join::inner:
        case Join::left_outer:
            return select(names(out) + extra, joined(left, join.kind == Join::inner ? "JOIN" : "LEFT JOIN", right, on));
        case Join::semi:
        case Join::anti:
            return select(names(out) + extra, nested(left, "l"),
                          (join.kind == Join::anti ? "NOT " : "") + exists(right, on));
        case Join::mark:
            break;
    }
    if (!join.at_most_one) return select(marking(join, out, exists(right, on)) + extra, nested(left, "l"));
    return select(marking(join, out, "_found IS NOT NULL") + extra,
                  joined(left, "LEFT JOIN", select({"*", as("true", "_found")}, nested(right, "r")), on));
}

Nodes Join::inputs() const { return partners ? Nodes{left, right.node, partners->node} : Nodes{left, right.node}; }

Provided Join::provides() const {
    return {kind == mark ? Columns{marked} : Columns{},
            gives_right_columns(*this) ? Nodes{left, right.node} : Nodes{left}};
}

ColumnSet Join::prune(const ColumnSet& needed) const {
    return with(with(needed, right.condition.columns), partners ? partners->condition.columns : Columns{});
}

Strings Join::current(Evaluation& run, const Columns& out) const {
    if (run.plan().nodes[run.node()].bulky && gives_right_columns(*this))
        return {select(names(out), flat_from(run, run.node()))};
    return {with_present_right(*this, run, run.current(left), out, {})};
}

Changes Join::changes(Evaluation& run, const Columns& out) const {
    // Changes that are used once stay a subquery. All others are run now, which also gives the planner their size.
    if (run.changes(right.node) && (run.changes(left) || kind != inner || run.branches(left).size() > 1)) {
        run.stored_changes(left);
        run.stored_changes(right.node);
    }
    if (kind == inner && run.changes(left) && run.branches(right.node).size() > 1) run.stored_changes(left);
    Strings terms = run.changes(left) ? from_left_changes(*this, run, out) : Strings{};
    Changes changes = run.changes(right.node);
    if (changes && domain) terms = std::move(terms) + with_values_gone(*this, run, out, changes);
    if (changes && gives_right_columns(*this)) {
        const Narrowed narrowed = narrow(run, "right", moving_right, {changes.query, run.columns(right.node)});
        terms = std::move(terms) + from_right_changes(*this, run, narrowed, right.condition, out);
    }
    if (const auto flipped = kind != inner ? flips(*this, run) : std::nullopt)
        terms = std::move(terms) + flipped_rows(*this, run, *flipped, out);
    return {.query = union_all(terms), .inflated = run.changes(left) && run.changes(right.node)};
}

Strings Join::structure() const {
    constexpr std::array kinds{"join", "left join", "semi join", "anti join", "mark join"};
    return {kinds.at(kind), right.condition.sql, partners ? partners->condition.sql : "", name(marked)};
}

Searches Join::searches() const {
    Searches all = each(inputs(), [&](NodeId input) { return Search{input, searched}; });
    // If the join has an equality, the index for that finds the rows, and the thresholds need none.
    if (!searched.empty()) return all;
    for (const auto& [moving, other] :
         {std::pair(&moving_left, right.node), std::pair(&moving_right, left), std::pair(&moving_partners, left)}) {
        for (const Threshold& threshold : moving->thresholds) {
            if (threshold.bucket) all.push_back({other, {threshold.bucket->column}});
            if (threshold.value.is_column()) all.push_back({other, threshold.value.columns});
        }
    }
    return all;
}

}  // namespace rollup::core
