// Requests and completions, in the terms of the verbs.
#pragma once

#include <ndi/rdmacm/memory.hpp>

namespace ndcm::ndi::rdmacm {

/// Whether its bytes travel in the request itself. That is also the cheapest way for a few bytes of
/// unregistered memory.
bool goes_inline(const Request& request, std::size_t max_inline);

/// All but the id, the flags for signalling and inline, and a bind's window and region. It points
/// into `elements`.
ibv_send_wr work_request(const Request& request, Elements& elements, const Driver& driver);

Status status_of(const ibv_wc& entry);

/// All but the contexts.
Completion receive_completion(const ibv_wc& entry);

} // namespace ndcm::ndi::rdmacm
