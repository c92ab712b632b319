#pragma once

#include <ndi/detail/fabric.hpp>

namespace ndcm::ndi::detail {

/// Why a closed link ended in `phase`, in words. Its code is empty after an orderly disconnect.
/// `deadline` is the time that we allowed, if that is what ran out.
Failure explain_ending(const Link& link, Phase phase, std::optional<cep::Duration> deadline);

/// Throws if `data` is more than `limit` allows in a `message`.
void check_private_data(cep::Bytes data, std::size_t limit, std::string_view message);

/// "0.2 s".
std::string seconds(cep::Duration duration);

} // namespace ndcm::ndi::detail
