// A rollup whose definition a command drops. The rest of it goes when the command has ended.
#pragma once

#include "lifecycle/rescue.h"

namespace rollup::ddl {

// The rollups whose definitions the running drop is about to remove.
std::vector<catalog::Definition> doomed_rollups();

class Loss {
public:
    // Construct it while the objects that the definition links still exist. `is_asked_for` says that the user named
    // this rollup.
    Loss(catalog::Definition rollup, bool is_asked_for);

    // Reads the sealed rows. follow() must come before the statement ends.
    void rescue();

    void follow();

private:
    void follow_without_extension() const;

    catalog::Definition rollup_;
    std::string name_;
    bool is_asked_for_;
    std::optional<lifecycle::Rescue> rescue_;
};

}  // namespace rollup::ddl
