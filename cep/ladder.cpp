#include <cep/ladder.hpp>

namespace ndcm::cep {
namespace {

constexpr std::size_t stamp_width = 10;
constexpr std::size_t rung_width = 66;

std::string fill(std::size_t used, std::size_t width, char with)
{
    return std::string(used < width ? width - used : 0, with); // NOLINT(*-braced-init-list)
}

std::string stamp(Duration elapsed)
{
    const auto us = std::chrono::duration_cast<std::chrono::microseconds>(elapsed).count();
    const std::string fraction = std::to_string(1000 + us % 1000).substr(1);
    const std::string text = std::to_string(us / 1000) + "." + fraction;
    return fill(text.size(), stamp_width, ' ') + text;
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

std::string draw_ladder_head()
{
    return fill(2, stamp_width, ' ') + "ms active" + fill(11, rung_width, ' ') + "passive";
}

std::string draw(const Rung& rung, Duration elapsed)
{
    return stamp(elapsed) + " |" + between_rails(rung) + "|";
}

} // namespace ndcm::cep
