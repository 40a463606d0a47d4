#include "rewrite/use.h"

#include "pg/queries.h"

namespace rollup::rewrite {
namespace {

// Visits the fields in one order, for both directions.
template <typename Each>
void each_field(Use& use, Each& each) {
    each(use.table, use.fingerprint, use.members, use.number, use.parameters_before, use.last_parameter, use.dependence,
         use.sums_floats, use.reads_whole_groups, use.seals_changed_at, use.foreign_keys, use.stages, use.splits);
}

template <typename Each>
void each_field(Use::Stage& stage, Each& each) {
    each(stage.node, stage.columns);
}

template <typename Each>
void each_field(Split& split, Each& each) {
    each(split.time, split.key, split.words, split.table, split.bounds, split.terms, split.calendars,
         split.first_parameter, split.survey);
}

template <typename Each>
void each_field(Split::Bound& bound, Each& each) {
    each(bound.comparison, bound.is_at_least, bound.first_parameter, bound.wanted);
}

template <typename Each>
void each_field(Split::Calendar& calendar, Each& each) {
    each(calendar.comparison, calendar.values);
}

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

class Writer {
public:
    List* list = NIL;

    template <typename... Fields>
    void operator()(Fields&... fields) {
        (write(fields), ...);
    }

private:
    void add(Node* tree) { list = pg::call(lappend, list, static_cast<void*>(tree)); }
    void write(Node*& tree) { add(tree); }
    void write(std::string& text) { add(pg::make_constant(TEXTOID, pg::to_text(text))); }

    template <typename T>
    void write(std::vector<T>& items) {
        size_t size = items.size();
        write(size);
        for (T& item : items) write(item);
    }

    template <typename T>
    void write(T& value) {
        if constexpr (Number<T>) {
            add(pg::make_constant(INT8OID, Int64GetDatum(static_cast<int64>(value))));
        } else {
            each_field(value, *this);
        }
    }
};

class Reader {
public:
    explicit Reader(const List* list) : list_(list) {}

    template <typename... Fields>
    void operator()(Fields&... fields) {
        (read(fields), ...);
    }

private:
    Node* next() { return static_cast<Node*>(list_nth(list_, place_++)); }
    Datum next_value() { return reinterpret_cast<Const*>(next())->constvalue; }

    void read(Node*& tree) { tree = next(); }
    void read(std::string& text) { text = pg::to_string(next_value()); }

    template <typename T>
    void read(std::vector<T>& items) {
        items.resize(DatumGetInt64(next_value()));
        for (T& item : items) read(item);
    }

    template <typename T>
    void read(T& value) {
        if constexpr (Number<T>) {
            value = static_cast<T>(DatumGetInt64(next_value()));
        } else {
            each_field(value, *this);
        }
    }

    const List* list_;
    int place_ = 0;
};

}  // namespace

Use begin_use(const catalog::Rollup& rollup, int number, int last_parameter) {
    uint64 members = 0;
    for (const Oid member : rollup.members) members = hash_combine64(members, hash_bytes_uint32_extended(member, 0));
    return {rollup.definition.table, rollup.fingerprint, static_cast<int64>(members), number,
            last_parameter,          last_parameter};
}

List* as_list(const Use& use) {
    Writer writer;
    Use fields = use;
    writer(fields);
    return writer.list;
}

Use use_from(const List* list) {
    Reader reader(list);
    Use use;
    reader(use);
    return use;
}

}  // namespace rollup::rewrite
