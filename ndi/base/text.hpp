// Text as people type it.
#pragma once

#include <cep/describe.hpp>

#include <algorithm>
#include <charconv>
#include <functional>
#include <memory>

namespace ndcm::ndi::inline base {

inline std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

inline std::string lower_case(std::string_view text)
{
    std::string result{text};
    for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return result;
}

/// Empty unless all of `text` is a number that fits.
template <class Number>
std::optional<Number> to_number(std::string_view text, int base = 10)
{
    Number value{};
    const char* const last = std::to_address(text.end());
    const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value, base);
    return error == std::errc{} && end == last ? std::optional{value} : std::nullopt;
}

/// What a user typed, quoted so that it stays one line of text. It is an object, because a call of
/// a function would find std::quoted too.
inline constexpr auto quoted = [](std::string_view text) {
    constexpr std::size_t longest = 300;
    return cep::quote(cep::bytes_of(text.substr(0, longest))) +
           (text.size() > longest ? "..." : "");
};

// These throw as those in ndi/units.hpp do.

/// A chance from 0 to 1: "0.01" or "1%".
double parse_chance(std::string_view text);

/// "on", "1", "true" or "yes"; or what is_off().
bool parse_switch(std::string_view text);

/// Whether `text` is "off", "none", "no", "false" or "0".
bool is_off(std::string_view text);

/// Calls `read` with the value of an environment variable, if that is set and not empty. An Error
/// that it throws then names the variable.
void read_variable(const std::string& name, const std::function<void(std::string_view)>& read);

/// Whether that environment variable is set, and on. Throws as parse_switch() does.
inline bool is_switched_on(const std::string& variable)
{
    bool on = false;
    read_variable(variable, [&](std::string_view text) { on = parse_switch(text); });
    return on;
}

} // namespace ndcm::ndi::inline base
