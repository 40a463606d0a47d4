// Divides a rollup's time buckets into those that *serve* a query and those whose rows must be read from the source.
//
// A bucket serves if all its times look the same to the query. The query looks at the time in three ways:
//
//  - A *bound* compares the time with a value that is known when the query starts. The few buckets around that value
//    fail. For all others, comparing the bucket's key with a computed key, the *edge*, gives the same result.
//  - A *term* is a coarser bucket of the time. A *survey* lists the buckets that the query reads, and each is tested
//    by itself. In a bucket that serves, one of its times, the *member*, stands for all.
//  - A *calendar* compares the time with values from another table or a subquery. The values are listed too, and a
//    bucket that contains one of them fails.
//
// All are worked out when the executor starts, and reach the plan as parameters.
#pragma once

#include "catalog/definition.h"
#include "rewrite/time/chain.h"

namespace rollup::rewrite {

struct Split {
    struct Bound {
        enum Parameter { edge, first_failing, last_failing, parameters };
        enum Wanted { either, only_true, only_false };  // which rows the query's conditions keep

        Node* comparison;  // a chain, ">=" or ">", and the value
        bool is_at_least;
        int first_parameter;
        Wanted wanted = either;
    };
    struct Calendar {
        Node* comparison;  // as a bound's
        Node* values;      // a query for all that it can compare with, and then its plan
    };
    enum Parameter { keys, members, serves, parameters };  // arrays with an element for each bucket

    Node* time;
    Node* key;
    std::string words;  // for the time
    Oid table;          // if the time is a column
    std::vector<Bound> bounds{};
    std::vector<Node*> terms{};
    std::vector<Calendar> calendars{};
    int first_parameter = 0;  // if there is a survey
    Node* survey = nullptr;   // its query, and then its plan

    [[nodiscard]] bool is_surveyed() const { return first_parameter != 0; }

    // The survey and the calendars' values.
    std::vector<Node**> statements();
};

// A type of the keys that has a fixed length, so that an array of it can be bisected.
Oid searchable(Oid key_type);

// Whether any of a few buckets around the present serves the term.
bool may_serve(const catalog::Options& rollup, Node* key, Node* term, Node* time);

bool has_known_bounds(const Split& split);

// The work on one split for one execution, under the reader's settings.
class Splitting {
public:
    Splitting(const catalog::Options& rollup, const Split& split, ParamListInfo parameters);

    // Call these in this order. The first and the last set the parameters.
    void find_edges();
    void add_calendar(const Split::Calendar& calendar, const std::vector<Datum>& values);
    void test_buckets(std::vector<Datum> keys);

    // The times of the buckets that fail, in order and without those that the conditions rule out.
    [[nodiscard]] std::vector<Span> failing() const;

    // Whether a bucket at a bound has a gap, as in an hour that comes twice.
    [[nodiscard]] bool is_scattered() const { return is_scattered_; }

    [[nodiscard]] Span wanted() const { return wanted_; }                  // by the conditions
    [[nodiscard]] double failing_share() const { return failing_share_; }  // of the surveyed buckets

private:
    void find_edge(const Split::Bound& bound);
    void set(int parameter, Oid type, std::optional<Datum> value);

    const catalog::Options& rollup_;
    const Split& split_;
    ParamListInfo parameters_;
    Chain key_;
    std::vector<Turn> cuts_;  // by the calendars
    std::vector<Span> failing_;
    Span wanted_;
    bool is_scattered_ = false;
    double failing_share_ = 0;
};

// Runs `body` in the time zone in which the rollup made its keys.
void in_zone_of(const catalog::Options& rollup, const std::function<void()>& body);

}  // namespace rollup::rewrite
