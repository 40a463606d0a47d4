#include "core/evaluation.h"
#include "core/reread.h"

namespace rollup::core {

std::string Window::fill(Evaluation& run) const { return extended(run.current(input)); }

std::optional<NamedRows> Window::patch(Evaluation& run, NodeId self) const {
    const Changes& changes = run.net_changes(input);
    if (!changes) return std::nullopt;
    const NamedRows touched = run.run("partitions", self, distinct_keys(keys, wanted_changes(run, self, changes)));
    if (touched.rows == 0) return std::nullopt;
    const NamedRows before = run.machine().match(Evaluation::step_name("matched", self), self, touched);
    const Reread rows = reread(run, self, {input, keys, buckets}, "TABLE " + touched.name).value();
    return run.run("patch", self,
                   difference(matched_rows(before, columns()), extended(rows.query), names(columns()), std::nullopt),
                   rows.reusable);
}

}  // namespace rollup::core
