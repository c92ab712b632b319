#pragma once

#include <cstdint>
#include <optional>
#include <system_error>

namespace ndcm::cep {

/// Why a call was refused. A refused call changes nothing.
enum class Errc : std::uint8_t {
    wrong_state = 1,       ///< Equals std::errc::operation_not_permitted.
    private_data_too_long, ///< Equals std::errc::message_size.
    unknown_endpoint,      ///< Equals std::errc::bad_file_descriptor.
    address_in_use,        ///< Equals std::errc::address_in_use.
    depth_too_large,       ///< Only with Settings::as_linux. Equals std::errc::invalid_argument.
};

/// Lets an Errc stand wherever a std::error_code is wanted.
std::error_code make_error_code(Errc errc);

namespace detail {

inline std::error_code to_error_code(std::optional<Errc> errc)
{
    return errc ? make_error_code(*errc) : std::error_code{};
}

} // namespace detail
} // namespace ndcm::cep

template <>
struct std::is_error_code_enum<ndcm::cep::Errc> : std::true_type {};
