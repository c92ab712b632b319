// What each Errc means.
#pragma once

#include <cep/error.hpp>

namespace ndcm::cep::detail {

struct Meaning {
    std::errc condition;
    const char* text;
};

constexpr Meaning meaning_of(int value)
{
    switch (static_cast<Errc>(value)) {
    case Errc::wrong_state:
        return {std::errc::operation_not_permitted, "the endpoint's state does not allow the call"};
    case Errc::private_data_too_long:
        return {std::errc::message_size, "the private data is longer than the message can carry"};
    case Errc::unknown_endpoint:
        return {std::errc::bad_file_descriptor, "no such endpoint, or it was released"};
    case Errc::address_in_use:
        return {std::errc::address_in_use, "another listener serves that address and port"};
    case Errc::depth_too_large:
        return {std::errc::invalid_argument, "a read depth is above the device's limit"};
    }
    return {std::errc::invalid_argument, "unknown error"};
}

} // namespace ndcm::cep::detail
