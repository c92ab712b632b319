#pragma once

#include <cep/types.hpp>

#include <string>
#include <string_view>

namespace ndcm::cli {

/// The bytes that `text` gives as pairs of hex digits, in either case. White space and colons may
/// stand between bytes, and each group of digits may begin with 0x.
/// @throws ndi::Error with Errc::bad_argument, which names the group that is wrong.
[[nodiscard]] std::string parse_hex(std::string_view text);

/// Two lower-case digits for each byte.
[[nodiscard]] std::string to_hex(cep::Bytes bytes);

} // namespace ndcm::cli
