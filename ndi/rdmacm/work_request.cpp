#include <ndi/rdmacm/work_request.hpp>

#include <arpa/inet.h>

namespace ndcm::ndi::rdmacm {
namespace {

ibv_wr_opcode opcode_of(const Request& request)
{
    const PostOptions& options = request.options;
    if (request.opcode == Opcode::read) return IBV_WR_RDMA_READ;
    if (request.opcode == Opcode::fetch_add) return IBV_WR_ATOMIC_FETCH_AND_ADD;
    if (request.opcode == Opcode::compare_swap) return IBV_WR_ATOMIC_CMP_AND_SWP;
    if (request.opcode == Opcode::bind) return IBV_WR_BIND_MW;
    if (request.opcode == Opcode::invalidate) return IBV_WR_LOCAL_INV;
    if (request.opcode == Opcode::write)
        return options.immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
    if (options.invalidate) return IBV_WR_SEND_WITH_INV;
    return options.immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
}

} // namespace

bool goes_inline(const Request& request, std::size_t max_inline)
{
    const auto unregistered = [](const Sge& sge) { return sge.key == LocalKey::any; };
    const bool has_payload = request.opcode == Opcode::send || request.opcode == Opcode::write;
    return has_payload && request.length != 0 && request.length <= max_inline &&
           std::ranges::all_of(request.buffers, unregistered);
}

ibv_send_wr work_request(std::uint64_t id, const Request& request, std::span<ibv_sge> elements,
                         const Driver& driver)
{
    const bool needs_one =
        request.buffers.empty() && driver.has(Quirk::empty_request_needs_element);
    const PostOptions& options = request.options;
    const auto key = static_cast<std::uint32_t>(request.remote.key);
    ibv_send_wr work{.wr_id = id,
                     .sg_list = elements.data(),
                     .num_sge = needs_one ? 1 : static_cast<int>(request.buffers.size()),
                     .opcode = opcode_of(request),
                     .send_flags = IBV_SEND_SIGNALED};
    if (options.fence) work.send_flags |= IBV_SEND_FENCE;
    if (options.solicited) work.send_flags |= IBV_SEND_SOLICITED;
    if (options.immediate) work.imm_data = htonl(*options.immediate);
    if (options.invalidate) work.invalidate_rkey = static_cast<std::uint32_t>(*options.invalidate);

    if (request.opcode == Opcode::bind) {
        work.bind_mw.rkey = key;
        work.bind_mw.bind_info = {nullptr, request.remote.address, request.binding.memory.size(),
                                  remote_flags(request.binding.access)};
    }
    if (request.opcode == Opcode::invalidate) work.invalidate_rkey = key;
    if (request.opcode == Opcode::read || request.opcode == Opcode::write) {
        const bool needs_any_key =
            request.length == 0 && driver.has(Quirk::empty_request_needs_key);
        work.wr.rdma.remote_addr = request.remote.address;
        work.wr.rdma.rkey = needs_any_key ? 1 : key;
    }
    if (request.is_atomic()) {
        const bool adds = request.opcode == Opcode::fetch_add;
        work.wr.atomic = {.remote_addr = request.remote.address,
                          .compare_add = adds ? request.atomic.swap_or_add : request.atomic.compare,
                          .swap = adds ? 0 : request.atomic.swap_or_add,
                          .rkey = key};
    }
    return work;
}

Status status_of(const ibv_wc& entry)
{
    using enum Status;
    if (entry.status == IBV_WC_SUCCESS) return success;
    for (const Status known :
         {local_length, local_operation, local_protection, flushed, window_bind, bad_response,
          local_access, remote_invalid_request, remote_access, remote_operation, retry_exceeded,
          rnr_retry_exceeded}) {
        if (static_cast<int>(known) == entry.status) return known;
    }
    return fatal;
}

Completion receive_completion(const ibv_wc& entry)
{
    Completion completion{.opcode = Opcode::receive, .status = status_of(entry)};
    if (entry.status != IBV_WC_SUCCESS) {
        completion.vendor_error = entry.vendor_err;
        return completion;
    }

    completion.length = entry.byte_len;
    if (entry.opcode == IBV_WC_RECV_RDMA_WITH_IMM) completion.opcode = Opcode::receive_write;
    // Soft-RoCE marks an invalidation with the kernel's flag, which here means a good checksum.
    if ((entry.wc_flags & IBV_WC_WITH_IMM) != 0) {
        completion.immediate = ntohl(entry.imm_data);
    } else if ((entry.wc_flags & (IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK)) != 0) {
        completion.invalidated = RemoteKey{entry.invalidated_rkey};
    }
    return completion;
}

} // namespace ndcm::ndi::rdmacm
