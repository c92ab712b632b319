// The lines of one connection's ladder, in bounded memory.
#pragma once

#include <cep/types.hpp>
#include <cli/explain/capture.hpp>

#include <algorithm>
#include <utility>

namespace ndcm::cli::explain {

/// It keeps the first lines and the latest, and counts those between.
class Ladder {
public:
    struct Line {
        Place place;
        cep::Side from{};
        std::string text;
        std::uint64_t times = 1;
    };

    static constexpr std::size_t first_lines = 16;
    static constexpr std::size_t latest_lines = 12;

    /// A line that repeats one of the last two is counted there.
    void add(const Line& line)
    {
        const auto recent = std::span{lines_}.last(std::min<std::size_t>(lines_.size(), 2));
        for (Line& earlier : recent) {
            if (earlier.from != line.from || earlier.text != line.text) continue;
            earlier.times += line.times;
            return;
        }
        if (lines_.size() == first_lines + latest_lines) {
            left_out_ += lines_[first_lines].times;
            lines_.erase(lines_.begin() + first_lines);
        }
        lines_.push_back(line);
    }

    /// Adds the lines of `other` in their places, with its sides changed over if `is_mirrored`.
    void merge(const Ladder& other, bool is_mirrored)
    {
        std::vector<Line> all = std::exchange(lines_, {});
        for (Line line : other.lines_) {
            if (is_mirrored) line.from = opposite(line.from);
            all.push_back(line);
        }
        std::ranges::sort(all, {}, [](const Line& line) { return line.place.packet; });
        for (const Line& line : all) add(line);
        left_out_ += other.left_out_;
    }

    [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }
    /// How many belong after the first lines.
    [[nodiscard]] std::uint64_t left_out() const { return left_out_; }

private:
    std::vector<Line> lines_;
    std::uint64_t left_out_ = 0;
};

} // namespace ndcm::cli::explain
