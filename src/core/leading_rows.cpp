#include "core/leading_rows.h"

namespace rollup::core {

Part leading_part(Plan& plan, const std::vector<LeadingField>& fields, const RowFilters& filters) {
    std::string letters;
    for (const LeadingField& field : fields) letters += field.direction.letter();
    const Strings values = each(fields, [](const LeadingField& field) { return typed(field.sql, field.type); });
    const std::string list = fmt::format("rollup.leading_rows(ROW({}), '{}')", commas(values), letters);

    const Columns first = each(fields, [&](const LeadingField& field) { return plan.add(Column{field.type}); });
    const ColumnId rows = plan.add(Column{{"bigint"}});
    Columns spare;
    if (std::ranges::all_of(fields, &LeadingField::has_array_type)) {
        spare = each(fields, [&](const LeadingField& field) {
            return plan.add(Column{{field.type.sql + "[]", field.type.collation}});
        });
    }

    const std::string id = name(first[0]);
    Part part;
    part.identity = "leading" + list + filters.all;
    part.folds = {{"_in" + id, list + filters.added},
                  {"_ins" + id, "count(*)" + filters.added},
                  {"_out" + id, list + filters.removed},
                  {"_outs" + id, "count(*)" + filters.removed}};
    part.pool = {
        "_list" + id,
        fmt::format("rollup.merge_leading_rows('{}', ROW({}), {}, {}, {})", letters, commas(names(first, column::old)),
                    spare.empty() ? "NULL" : "ROW(" + commas(names(spare, column::old)) + ")", column::old + name(rows),
                    commas(each(part.folds, [](const Part::Fold& fold) { return fold.name; })))};
    part.stale = fmt::format("{} > 0 AND cardinality(_list{}) = 0", name(rows), id);

    const Part::Field count{rows, "count(*)" + filters.all,
                            fmt::format("coalesce({0}{1}, 0) + _ins{2} - _outs{2}", column::old, name(rows), id)};
    part.refill = {fmt::format("{} > 0 AND cardinality(_list{}) = 0", count.merge, id), list + filters.all,
                   filters.wanted};
    const auto add_fields = [&](const Columns& columns, const char* pattern) {
        for (size_t i = 0; i < columns.size(); i++) {
            const auto from = [&](const std::string& leading, const std::string& size) {
                return fmt::format(fmt::runtime(pattern), leading, i + 1, plan.null(first[i]), size);
            };
            part.fields.push_back({columns[i], from(list + filters.all, count.fill), from("_list" + id, count.merge)});
        }
    };
    add_fields(first, "rollup.leading_field({}, {}, {})");
    part.fields.push_back(count);
    add_fields(spare, "rollup.spare_fields({}, {}, {}, {})");
    return part;
}

void refill_by(Part& part, const SortKey& key) {
    part.refill.value().first =
        fmt::format("\nORDER BY {}\nFETCH FIRST {} ROWS WITH TIES", sorted_by({key}).sql, most_leading_rows);
}

}  // namespace rollup::core
