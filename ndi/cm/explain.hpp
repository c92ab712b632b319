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

} // namespace ndcm::ndi::cm
