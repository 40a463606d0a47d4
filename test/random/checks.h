#pragma once

#include <functional>

#include "random/sessions.h"

namespace rollup::test {

/// Holds rollups against their defining queries, as one session sees both. Each check throws Stop.
class Checks {
public:
    Checks(Sessions& sessions, const Case& test, Outcome& outcome)
        : sessions_(sessions), test_(test), outcome_(outcome) {}

    void columns(int session, const std::string& name);
    void table(int session, const std::string& name, const char* complaint);
    void verify(int session, const std::string& name);
    /// If rollup.wait is true, the table must be right.
    void wait(int session, const std::string& name);
    /// The live views that a step concerns. Also, in turn, one other and the rewrite of its query, and one report.
    void readers(int session, const Step& step);
    /// The rows of a relation that meet a condition, against those of a query.
    void compare(int session, const Rollup& rollup, const std::string& relation, const std::string& filter,
                 const char* complaint);

private:
    void judge(int session, const std::string& query, const std::string& shown, const char* complaint,
               const std::function<std::string()>& find);
    bool depends_on_plan(int session, const std::string& query);
    bool concerns(const Step& step, const std::string& name) const;
    void rewrite(int session, const std::string& name);
    const Rollup& definition_of(const std::string& name) const {
        return *sessions_.model().rollups.at(name).definition;
    }

    Sessions& sessions_;
    const Case& test_;
    Outcome& outcome_;
    size_t turn_ = 0;
};

}  // namespace rollup::test
