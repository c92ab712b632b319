#pragma once

#include <cep/messages.hpp>
#include <ndi/address.hpp>

#include <string>

namespace ndcm::ndi {

/// A request that ndcm refused for a Listener, so that the application never got it.
struct Refusal {
    /// Who sent it.
    Address peer;
    /// Why. On rdmacm the peer may have been told reason 28 instead, the only one that Linux sends.
    cep::RejectReason reason = cep::RejectReason::consumer;
    /// The cause, with its numbers. One line of printable text.
    std::string message{};
};

} // namespace ndcm::ndi
