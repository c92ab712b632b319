#include <ndi/units.hpp>

#include <ndi/base/failure.hpp>
#include <ndi/base/text.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace ndcm::ndi {
namespace {

struct Unit {
    std::initializer_list<std::string_view> names;
    double scale;
};

/// A number that is not negative, times its unit.
std::optional<double> to_quantity(std::string_view typed, std::initializer_list<Unit> units)
{
    const std::string text = lower_case(trimmed(typed));
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;

    const std::string_view name = trimmed({end, text.data() + text.size()});
    for (const Unit& unit : units) {
        if (std::ranges::count(unit.names, name) != 0) return number * unit.scale;
    }
    return std::nullopt;
}

} // namespace

std::uint64_t parse_number(std::string_view text, std::uint64_t least, std::uint64_t most)
{
    const std::string digits = lower_case(trimmed(text));
    const bool hex = digits.starts_with("0x");
    const auto number = to_number<std::uint64_t>(digits.substr(hex ? 2 : 0), hex ? 16 : 10);
    if (!number || *number < least || *number > most)
        fail(Errc::bad_argument, "{} is not a whole number from {} to {}", quoted(text), least,
             most);
    return *number;
}

std::uint64_t parse_size(std::string_view text)
{
    const auto bytes = to_quantity(text, {{{"", "b"}, 1},
                                          {{"k", "kb", "kib"}, 0x1p10},
                                          {{"m", "mb", "mib"}, 0x1p20},
                                          {{"g", "gb", "gib"}, 0x1p30}});
    if (!bytes || *bytes > 0x1p53 || *bytes != std::floor(*bytes))
        fail(Errc::bad_argument, "{} is not a size such as 512, 4KiB or 1MiB", quoted(text));
    return static_cast<std::uint64_t>(*bytes);
}

std::chrono::nanoseconds parse_duration(std::string_view text)
{
    constexpr double year = 365 * 24 * 3600e9;
    const auto ns = to_quantity(text, {{{"ns"}, 1},
                                       {{"us", "\xc2\xb5s"}, 1e3},
                                       {{"ms"}, 1e6},
                                       {{"", "s", "sec"}, 1e9},
                                       {{"m", "min"}, 60e9},
                                       {{"h"}, 3600e9}});
    if (!ns) fail(Errc::bad_argument, "{} is not a time such as 2.5, 200ms or 3min", quoted(text));
    if (*ns > year) fail(Errc::bad_argument, "{} is over a year, which is the most", quoted(text));
    return std::chrono::nanoseconds{std::llround(*ns)};
}

double base::parse_chance(std::string_view text)
{
    const auto chance = to_quantity(text, {{{""}, 1}, {{"%"}, 0.01}});
    if (!chance || *chance > 1)
        fail(Errc::bad_argument, "{} is not a chance from 0 to 1, or 0% to 100%", quoted(text));
    return *chance;
}

bool base::is_off(std::string_view text)
{
    const std::string word = lower_case(trimmed(text));
    return word == "off" || word == "0" || word == "false" || word == "no" || word == "none";
}

bool base::parse_switch(std::string_view text)
{
    const std::string word = lower_case(trimmed(text));
    if (word == "on" || word == "1" || word == "true" || word == "yes") return true;
    if (is_off(word)) return false;
    fail(Errc::bad_argument, "{} is neither on nor off", quoted(text));
}

void base::read_variable(const std::string& name, const std::function<void(std::string_view)>& read)
{
    const char* value = std::getenv(name.c_str());
    if (value == nullptr || *value == '\0') return;
    try {
        read(value);
    } catch (const Error& error) {
        // A program that gets only a status, as a legacy one does, cannot say what is wrong.
        const char* trace = std::getenv("NDCM_TRACE");
        if (trace != nullptr && *trace != '\0' && !is_off(trace))
            std::fputs(fmt::format("ndcm: {}: {}\n", name, error.what()).c_str(), stderr);
        fail(error.code(), "{}: {}", name, error.what());
    }
}

} // namespace ndcm::ndi
