#pragma once

#include <cstdint>
#include <string>

namespace ndcm::cep::detail {

/// The lowest `digits` hex digits of `value`.
inline std::string hex(std::uint64_t value, unsigned digits)
{
    std::string text;
    while (digits-- > 0) text += "0123456789abcdef"[value >> (4 * digits) & 15U];
    return text;
}

} // namespace ndcm::cep::detail
