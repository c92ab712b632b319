#pragma once

#include <charconv>
#include <cstdint>
#include <iostream>
#include <map>
#include <span>
#include <string_view>

namespace ndcm::check {

using Numbers = std::map<std::string_view, std::uint64_t*>;

/// Reads arguments of the form NAME=NUMBER. If one is wrong, prints the usage and gives false.
inline bool read_numbers(std::span<char*> command, const Numbers& numbers)
{
    const auto read = [&](std::string_view word) {
        const std::size_t equals = word.find('=');
        const auto found = numbers.find(word.substr(0, equals));
        if (found == numbers.end() || equals == std::string_view::npos) return false;
        const auto [end, error] = std::from_chars(&word[equals] + 1, word.end(), *found->second);
        return error == std::errc{} && end == word.end();
    };
    for (const char* word : command.subspan(1)) {
        if (read(word)) continue;
        std::cerr << "cannot read " << word << "\nusage: " << command[0];
        for (const auto& [name, number] : numbers) std::cerr << " [" << name << "=N]";
        std::cerr << '\n';
        return false;
    }
    return true;
}

} // namespace ndcm::check
