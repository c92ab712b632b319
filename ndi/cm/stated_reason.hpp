// Linux sends every reject of a program with reason 28, "the application refused", and iWARP has no
// reasons at all. Where ndcm itself rejects on rdmacm, it states the true one in the private data.
#pragma once

#include <cep/messages.hpp>
#include <cep/private_data.hpp>

#include <optional>

namespace ndcm::ndi::cm {

/// Text for any peer to read, such as "ndcm: it cannot use that path MTU (reason 26)".
cep::PrivateData state_reason(cep::RejectReason reason) noexcept;

/// The reason in a reject's `data`, if that is such a text.
std::optional<cep::RejectReason> stated_reason(const cep::PrivateData& data);

} // namespace ndcm::ndi::cm
