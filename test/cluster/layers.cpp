// Each folder includes only those that docs/architecture.md lists above it.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <regex>

#include <gtest/gtest.h>

namespace rollup::test {
namespace {

// The first group of each line that matches.
std::vector<std::string> matches_in(const std::filesystem::path& file, const std::regex& pattern) {
    std::ifstream lines(file);
    std::vector<std::string> found;
    std::smatch match;
    for (std::string line; std::getline(lines, line);) {
        if (line.size() > 1 && (line[0] == '#' || line[0] == '|') && std::regex_search(line, match, pattern))
            found.push_back(match[1]);
    }
    return found;
}

TEST(Layers, IncludesRunOneWay) {
    const std::filesystem::path tree = std::getenv("ROLLUP_TEST_TREE");
    const auto layers = matches_in(tree / "docs/architecture.md", std::regex(R"(^\| `src/([a-z/]+)` \|)"));
    // That of the longest folder in the list that holds the path, or -1.
    const auto rank = [&](const std::string& path) {
        int found = -1;
        for (int i = 0; i < std::ssize(layers); i++) {
            if (path.starts_with(layers[i] + "/") && (found < 0 || layers[i].size() > layers[found].size())) found = i;
        }
        return found;
    };
    const std::regex include("^#include \"(.*)\"");
    int files = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(tree / "src")) {
        if (!file.is_regular_file()) continue;
        const std::string path = file.path().lexically_relative(tree / "src");
        ASSERT_GE(rank(path), 0) << path << " is in no folder that the page lists";
        files++;
        for (const std::string& included : matches_in(file.path(), include)) {
            if (!std::filesystem::exists(tree / "src" / included)) continue;
            EXPECT_LE(rank(included), rank(path)) << path << " includes " << included;
        }
    }
    EXPECT_GT(files, 100);
}

}  // namespace
}  // namespace rollup::test
