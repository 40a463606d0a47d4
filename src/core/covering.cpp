#include "core/covering.h"

namespace rollup::core {

Strings with_values_gone(const Join& join, Evaluation& run, const Columns& out, Changes& rest) {
    const NodeId domain = join.domain.value();
    if (!run.changes(domain)) return {};
    const std::string value = image(names(run.columns(domain)));
    const std::string came_or_went =
        "EXISTS " + nested(select({}, nested(run.changes(domain).query, "domain"),
                                  value + " = " + image(names(run.columns(domain), "changes."))));
    const std::string right = nested(rest.query, "changes");
    const NamedRows staying = run.run("staying", run.node(), select({"*"}, right, "NOT " + came_or_went));
    rest.query = staying.rows > 0 ? "TABLE " + staying.name : "";
    if (!run.changes(join.left)) return {};
    return {select(names(out) + Strings{as("l._sign", column::sign)},
                   nested(run.changes(join.left).query, "l") + "\nJOIN " +
                       nested(select({"*"}, right, "_sign < 0 AND " + came_or_went), "r") + " ON " +
                       join.right.condition.sql)};
}

}  // namespace rollup::core
