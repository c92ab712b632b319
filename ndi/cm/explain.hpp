// The words for how a handshake ended.
#pragma once

#include <ndi/cm/id.hpp>

namespace ndcm::ndi::cm {

/// Why a closed id ended, in words. Its code is empty after an orderly disconnect.
/// `deadline` is the time that we allowed, if that is what ran out.
Failure explain_ending(const Id& id, std::optional<cep::Duration> deadline);

/// Throws if `data` is more than `limit` allows in a `message`.
void check_private_data(cep::Bytes data, std::size_t limit, std::string_view message);

/// "0.2 s".
std::string seconds(cep::Duration duration);

/// Linux sends every reject of a program with reason 28, "the application refused", and iWARP has
/// no reasons at all. So where ndcm itself rejects on rdmacm, it states the true one in the private
/// data. This gives that text, such as "ndcm: it cannot use that path MTU (reason 26)".
cep::PrivateData state_reason(cep::RejectReason reason) noexcept;

} // namespace ndcm::ndi::cm
