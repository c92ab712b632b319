#include <cli/hex.hpp>

#include <cep/describe.hpp>
#include <ndi/error.hpp>

#include <fmt/format.h>

#include <charconv>

namespace ndcm::cli {
namespace {

/// Reads one group of digits, which holds no separator.
std::string parse_hex_group(std::string_view group)
{
    const auto wrong = [&](const std::string& why) {
        return ndi::Error{{.code = ndi::Errc::bad_argument,
                           .message = cep::quote(cep::bytes_of(group)) + ' ' + why}};
    };
    const bool has_prefix = group.starts_with("0x") || group.starts_with("0X");
    const std::string_view digits = group.substr(has_prefix ? 2 : 0);
    if (digits.empty()) throw wrong("has no hex digits");
    if (const std::size_t at = digits.find_first_not_of("0123456789abcdefABCDEF");
        at != std::string_view::npos) {
        throw wrong(fmt::format("has {}, which is not a hex digit",
                                cep::quote(cep::bytes_of(digits.substr(at, 1)))));
    }
    if (digits.size() % 2 != 0) throw wrong("has an odd number of hex digits; a byte takes two");

    std::string bytes;
    for (std::size_t i = 0; i < digits.size(); i += 2) {
        std::uint8_t byte = 0;
        std::from_chars(digits.data() + i, digits.data() + i + 2, byte, 16);
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

} // namespace

std::string parse_hex(std::string_view text)
{
    std::string bytes;
    while (!text.empty()) {
        const std::string_view group = text.substr(0, text.find_first_of(": \t\r\n"));
        if (!group.empty()) bytes += parse_hex_group(group);
        text.remove_prefix(std::min(group.size() + 1, text.size()));
    }
    return bytes;
}

std::string to_hex(cep::Bytes bytes)
{
    std::string text;
    for (const std::byte byte : bytes) text += fmt::format("{:02x}", std::to_integer<int>(byte));
    return text;
}

} // namespace ndcm::cli
