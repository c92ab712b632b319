// Requests and completions, in the terms of the verbs.
#pragma once

#include <ndi/rdmacm/memory.hpp>

namespace ndcm::ndi::rdmacm {

/// Whether its bytes travel in the request itself. That is also the cheapest way for a few bytes of
/// unregistered memory.
bool goes_inline(const detail::Request& request, std::size_t max_inline);

/// All but the id, and the flags for signalling and inline. It points into `elements`. Empty for a
/// bind whose window or region has gone since it was posted.
std::optional<ibv_send_wr> work_request(const detail::Request& request, Elements& elements,
                                        const Driver& driver);

Status status_of(const ibv_wc& entry);

/// All but the contexts.
Completion receive_completion(const ibv_wc& entry);

} // namespace ndcm::ndi::rdmacm
