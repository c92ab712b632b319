// Numbers as people type them, in any letter case and with blanks around the unit. Each function
// throws an Error with Errc::bad_argument, whose text says what would have been right.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace ndcm::ndi {

/// A whole number from `least` to `most`: decimal, or hexadecimal after "0x".
[[nodiscard]] std::uint64_t parse_number(std::string_view text, std::uint64_t least,
                                         std::uint64_t most);

/// A number of bytes: "4096", "4KiB", "4k", "1.5 MB". Every unit is a power of 1024.
[[nodiscard]] std::uint64_t parse_size(std::string_view text);

/// A time of at most a year: "2.5" or "2.5s", "200ms", "50us", "3min", "1h".
[[nodiscard]] std::chrono::nanoseconds parse_duration(std::string_view text);

} // namespace ndcm::ndi
