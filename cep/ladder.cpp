#include <cep/ladder.hpp>

#include <algorithm>

namespace ndcm::cep {
namespace {

constexpr std::size_t stamp_width = 10;
constexpr std::size_t rung_width = 66;

std::string fill(std::size_t used, std::size_t width, char with)
{
    return std::string(used < width ? width - used : 0, with); // NOLINT(*-braced-init-list)
}

std::string between_rails(const Rung& rung)
{
    const bool left = rung.side == Side::active;
    const std::string text = " " + rung.text + " ";
    if (rung.kind == Rung::Kind::remark) {
        const std::string space = fill(text.size(), rung_width, ' ');
        return left ? text + space : space + text;
    }
    const std::string shaft = fill(text.size() + 3, rung_width, '-');
    return left ? "--" + text + shaft + ">" : "<" + shaft + text + "--";
}

} // namespace

std::string draw_ladder_head(std::string_view left, std::string_view right)
{
    // Each name begins or ends above its rail.
    return fill(2, stamp_width, ' ') + "ms " + std::string{left} + ' ' +
           fill(left.size() + right.size() + 1, rung_width + 2, ' ') + std::string{right};
}

std::string draw(const Rung& rung, Duration elapsed)
{
    return draw_time(elapsed) + " |" + between_rails(rung) + "|";
}

std::string draw_rails(std::size_t hosts, std::optional<std::size_t> from,
                       std::optional<std::size_t> to)
{
    constexpr std::size_t most_rails = 8;
    constexpr std::size_t gap = 3;
    std::string rails(hosts <= most_rails ? hosts * gap : 0, ' ');
    for (std::size_t at = 0; at < rails.size(); at += gap) rails[at] = '|';
    if (rails.empty() || !from) return rails;

    const std::size_t start = *from * gap;
    const std::size_t end = to.value_or(*from) * gap;
    std::fill(&rails[std::min(start, end)], &rails[std::max(start, end)], '-');
    rails[end] = end > start ? '>' : '<';
    rails[start] = to ? 'o' : '*';
    return rails;
}

std::string draw_time(Duration elapsed)
{
    const auto us = std::chrono::duration_cast<std::chrono::microseconds>(elapsed).count();
    const std::string fraction = std::to_string(1000 + us % 1000).substr(1);
    const std::string text = std::to_string(us / 1000) + "." + fraction;
    return fill(text.size(), stamp_width, ' ') + text;
}

} // namespace ndcm::cep
