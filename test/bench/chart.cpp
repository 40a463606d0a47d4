#include "bench/chart.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/format.h>

namespace rollup::test::bench {
namespace {

// The background is the page's, so each colour is a middle tone that shows on both white and black.
constexpr const char* ink = "#737d87";
constexpr const char* rollup_colour = "#2f81f7";
constexpr const char* by_hand_colour = "#d97a1e";

constexpr double chart_width = 760;
constexpr double bars_left = 270;
constexpr double bars_width = 430;
constexpr double bar_pitch = 16;

struct Caption {
    const char* measure;
    const char* text;
};

struct Panel {
    const char* title;
    bool logarithmic;
    std::vector<Caption> captions;
};

std::vector<Panel> panels() {
    return {{"Times quicker than running the query again (log scale)",
             true,
             {{"append_additive", "Take in 1% new rows"},
              {"append_join", "The same through a join"},
              {"update_additive", "Take in updates of 0.1% of the rows"},
              {"update_non_additive", "The same with a distinct count"},
              {"freshness", "Show a commit"},
              {"rewritten_read", "Answer an unchanged report"}}},
            {"Writers' throughput, where a bare table's is 1",
             false,
             {{"small_writes", "One row for each commit, 8 clients"},
              {"fifty_rollups", "The same with fifty rollups"},
              {"bulk_write", "One large INSERT"},
              {"copy_write", "One large COPY"}}}};
}

/// Bars start at 0, or on a logarithmic axis at 1.
class Axis {
public:
    Axis(bool logarithmic, double largest)
        : logarithmic_(logarithmic),
          steps_(std::max(static_cast<int>(std::ceil(in_steps(largest))), logarithmic ? 1 : 4)) {}

    int steps() const { return steps_; }
    double tick(int step) const { return logarithmic_ ? std::pow(10, step) : step / 4.0; }
    double length(double value) const { return bars_width * in_steps(value) / steps_; }

private:
    double in_steps(double value) const { return logarithmic_ ? std::log10(std::max(value, 1.0)) : value * 4; }

    bool logarithmic_;
    int steps_;
};

class Drawing {
public:
    void add_legend(long long rows) {
        box(0, 4, 12, rollup_colour);
        text(18, 15, "rollup");
        box(80, 4, 12, by_hand_colour);
        text(98, 15, "hand-written triggers");
        text(chart_width, 15, fmt::format("{} million rows. Longer is better", static_cast<double>(rows) / 1e6),
             R"(text-anchor="end")");
    }

    void add_panel(const Panel& panel, const Figures& figures) {
        std::vector<std::pair<const char*, Figures>> groups;
        double largest = 0;
        for (const auto& [measure, caption] : panel.captions) {
            Figures bars;
            for (const Figure& figure : figures) {
                if (figure.measure != measure || figure.value <= 0) continue;
                bars.push_back(figure);
                largest = std::max(largest, figure.value);
            }
            if (!bars.empty()) groups.emplace_back(caption, bars);
        }
        if (groups.empty()) return;

        const Axis axis(panel.logarithmic, largest);
        text(0, y_ += 34, panel.title, R"(font-weight="bold")");
        const double top = y_ += 12;
        for (const auto& [caption, bars] : groups) add_group(caption, bars, axis);
        for (int step = 0; step <= axis.steps(); ++step) {
            const double x = bars_left + axis.length(axis.tick(step));
            grid_ +=
                fmt::format(R"(<path d="M{:.1f} {}V{}" stroke="{}" stroke-opacity="0.25"/>)", x, top, y_, ink) + '\n';
            text(x, y_ + 14, fmt::format("{:g}", axis.tick(step)), R"(text-anchor="middle" font-size="11")");
        }
        y_ += 14;
    }

    std::string svg() const {
        if (grid_.empty()) return "";
        return fmt::format(
            R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img")"
            "\n"
            R"(     font-family="sans-serif" font-size="13" fill="{2}">)"
            "\n<title>A rollup beside a full refresh, a bare table and hand-written triggers</title>\n{3}{4}</svg>\n",
            chart_width, y_ + 8, ink, grid_, shapes_);
    }

private:
    void add_group(const char* caption, const Figures& bars, const Axis& axis) {
        y_ += 4;
        text(0, y_ + bar_pitch * static_cast<double>(bars.size()) / 2 + 3, caption);
        for (const Figure& bar : bars) {
            const double length = std::max(axis.length(bar.value), 1.0);
            box(bars_left, y_, length, bar.subject == "rollup" ? rollup_colour : by_hand_colour);
            text(bars_left + length + 5, y_ + 11, rounded(bar.value));
            y_ += bar_pitch;
        }
        y_ += 4;
    }

    void box(double x, double y, double width, const char* colour) {
        shapes_ +=
            fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="13" fill="{}"/>)", x, y, width, colour) + '\n';
    }

    void text(double x, double y, const std::string& words, const char* attributes = "") {
        shapes_ += fmt::format(R"(<text x="{:.1f}" y="{}" {}>{}</text>)", x, y, attributes, words) + '\n';
    }

    double y_ = 15;
    std::string grid_;
    std::string shapes_;
};

}  // namespace

std::string draw_chart(const Figures& figures, long long rows) {
    Figures comparable = figures;
    std::erase_if(comparable, [&](const Figure& figure) { return figure.rows != rows; });
    Drawing drawing;
    drawing.add_legend(rows);
    for (const Panel& panel : panels()) drawing.add_panel(panel, comparable);
    return drawing.svg();
}

}  // namespace rollup::test::bench
