// Requests and completions, in the terms of the verbs.
#pragma once

#include <ndi/rdmacm/memory.hpp>

namespace ndcm::ndi::rdmacm {

/// Whether its bytes travel in the request itself. That is also the cheapest way for a few bytes of
/// unregistered memory.
bool goes_inline(const Request& request, std::size_t max_inline);

/// A signalled one. It lacks the flag for inline, and a bind's window and region. It points
/// to `elements`, where Pd::write_elements() has put its buffers.
ibv_send_wr work_request(std::uint64_t id, const Request& request, std::span<ibv_sge> elements,
                         const Driver& driver);

/// The same for a plain send or write. It fills in `element`, and those members of `work` that such
/// a request has, other than the id.
inline void describe_plain(const Request& request, ibv_sge& element, ibv_send_wr& work)
{
    element = element_of(request.buffers[0]);
    work.next = nullptr;
    work.sg_list = &element;
    work.num_sge = 1;
    work.opcode = request.opcode == Opcode::send ? IBV_WR_SEND : IBV_WR_RDMA_WRITE;
    work.send_flags = IBV_SEND_SIGNALED;
    work.imm_data = 0;
    work.wr.rdma = {request.remote.address, static_cast<std::uint32_t>(request.remote.key)};
}

Status status_of(const ibv_wc& entry);

/// All but the contexts.
Completion receive_completion(const ibv_wc& entry);

} // namespace ndcm::ndi::rdmacm
