#include <compat/verbs/post.hpp>

#include <compat/verbs/qp.hpp>

#include <endian.h>

namespace ndcm::compat::verbs {
namespace {

using ndi::Opcode;

int errno_of(ndi::error_code error)
{
    if (!error) return 0;
    if (error == ndi::Errc::device_removed) return failed(EIO, "the device has been removed");
    if (error == ndi::Errc::queue_full) return failed(ENOMEM, "the queue is full");
    if (error == ndi::Errc::not_connected) return failed(EINVAL, "the QP is not in RTS");
    return failed(EINVAL, error.message());
}

/// For a request that translate() or gather() does not take.
int malformed(const auto& wr, std::uint32_t max_sge)
{
    if (static_cast<std::uint32_t>(wr.num_sge) > max_sge)
        return failed(EINVAL,
                      fmt::format("num_sge is {}, and the queue takes {}", wr.num_sge, max_sge));
    return failed(EINVAL, "the request has an unknown opcode, a null pointer, or a buffer that is "
                          "too short for an atomic");
}

/// In a region with an iova it is not the memory's address. The transport translates it.
std::byte* to_address(std::uint64_t address)
{
    return reinterpret_cast<std::byte*>(address); // NOLINT(performance-no-int-to-ptr)
}

ndi::Sge to_sge(const ibv_sge& sge)
{
    return {to_address(sge.addr), sge.length, to_local_key(sge.lkey)};
}

/// Adds the buffers of a request, up to `wanted` bytes of them. False if it has too many.
bool gather(const auto& wr, std::uint32_t max_sge, ndi::SgeList& buffers,
            std::size_t wanted = SIZE_MAX)
{
    const auto count = static_cast<std::uint32_t>(wr.num_sge);
    if (count > max_sge || (count != 0 && wr.sg_list == nullptr)) return false;
    for (const ibv_sge& given : std::span{wr.sg_list, count}) {
        ndi::Sge sge = to_sge(given);
        sge.size = std::min(sge.size, wanted - buffers.length);
        if (sge.size != 0) buffers.elements.push_back(sge);
        buffers.length += sge.size;
    }
    return true;
}

std::optional<Opcode> to_opcode(ibv_wr_opcode opcode)
{
    switch (opcode) {
    case IBV_WR_SEND:
    case IBV_WR_SEND_WITH_IMM:
    case IBV_WR_SEND_WITH_INV: return Opcode::send;
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM: return Opcode::write;
    case IBV_WR_RDMA_READ: return Opcode::read;
    case IBV_WR_ATOMIC_CMP_AND_SWP: return Opcode::compare_swap;
    case IBV_WR_ATOMIC_FETCH_AND_ADD: return Opcode::fetch_add;
    case IBV_WR_LOCAL_INV: return Opcode::invalidate;
    case IBV_WR_BIND_MW: return Opcode::bind;
    default: return std::nullopt;
    }
}

bool is_silent(const Qp& qp, const ibv_send_wr& wr)
{
    return (wr.send_flags & IBV_SEND_SIGNALED) == 0 && !qp.signals_all();
}

/// A flag that means nothing for the opcode is ignored, as drivers ignore it.
ndi::PostOptions to_options(const Qp& qp, const ibv_send_wr& wr, Opcode opcode)
{
    const auto has = [&](unsigned flag) { return (wr.send_flags & flag) != 0; };
    ndi::PostOptions options{.silent = is_silent(qp, wr), .fence = has(IBV_SEND_FENCE)};
    if (wr.opcode == IBV_WR_SEND_WITH_IMM || wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
        options.immediate = be32toh(wr.imm_data);
    if (wr.opcode == IBV_WR_SEND_WITH_INV) options.invalidate = cep::RemoteKey{wr.invalidate_rkey};
    options.solicited = has(IBV_SEND_SOLICITED) && (opcode == Opcode::send || options.immediate);
    options.inline_data = has(IBV_SEND_INLINE) && opcode <= Opcode::write;
    return options;
}

cep::RemoteAddress target_of(const ibv_send_wr& wr, Opcode opcode)
{
    if (opcode == Opcode::send) return {};
    return {wr.wr.rdma.remote_addr, cep::RemoteKey{wr.wr.rdma.rkey}};
}

/// What is wrong with the region, the range or the rights shows in the completion.
bool translate_bind(const Qp& qp, const ibv_send_wr& wr, ndi::Request& request)
{
    const auto& [mw, rkey, info] = wr.bind_mw;
    if (mw == nullptr || (info.mr == nullptr && info.length != 0)) return false;
    const bool is_zero_based = (info.mw_access_flags & IBV_ACCESS_ZERO_BASED) != 0;
    // Keys are per domain, so one of another domain must not be looked up in the QP's.
    const bool is_ours = mw->pd == qp.qp_base.pd && (info.mr == nullptr || info.mr->pd == mw->pd);
    request.remote = {is_zero_based ? 0 : info.addr, Mw::of(mw).key_like(rkey)};
    request.binding = {.memory = {to_address(info.addr), info.length},
                       .access = to_access(info.mw_access_flags)};
    if (is_ours && info.mr != nullptr) request.binding.region_key = to_local_key(info.mr->lkey);
    return true;
}

/// The answer fills exactly 8 bytes.
bool translate_atomic(const Qp& qp, const ibv_send_wr& wr, ndi::Request& request,
                      ndi::SgeList& buffers)
{
    const auto& [address, compare_add, swap, rkey] = wr.wr.atomic;
    request.remote = {address, cep::RemoteKey{rkey}};
    request.atomic = request.opcode == Opcode::fetch_add ? ndi::Atomic{compare_add}
                                                         : ndi::Atomic{swap, compare_add};
    return gather(wr, qp.sizes().max_send_sge, buffers, sizeof(std::uint64_t)) &&
           buffers.length == sizeof(std::uint64_t);
}

/// False if `wr` is malformed.
bool translate(const Qp& qp, const ibv_send_wr& wr, ndi::Request& request, ndi::SgeList& buffers)
{
    const std::optional<Opcode> opcode = to_opcode(wr.opcode);
    if (!opcode) return false;
    request.opcode = *opcode;
    request.context = wr.wr_id;
    request.options = to_options(qp, wr, *opcode);

    if (request.is_atomic()) return translate_atomic(qp, wr, request, buffers);
    if (opcode == Opcode::bind) return translate_bind(qp, wr, request);
    if (opcode == Opcode::invalidate) {
        request.remote.key = cep::RemoteKey{wr.invalidate_rkey};
        return true;
    }
    request.remote = target_of(wr, *opcode);
    if (!request.options.inline_data) return gather(wr, qp.sizes().max_send_sge, buffers);
    return gather(wr, qp.sizes().max_send_sge, buffers) &&
           std::ranges::count(buffers.elements, nullptr, &ndi::Sge::data) == 0;
}

/// ndi's short path. False if `wr` is not for it.
bool try_plain(Qp& qp, const ibv_send_wr& wr)
{
    const bool is_plain = (wr.opcode == IBV_WR_SEND || wr.opcode == IBV_WR_RDMA_WRITE ||
                           wr.opcode == IBV_WR_RDMA_READ) &&
                          (wr.send_flags & ~unsigned{IBV_SEND_SIGNALED}) == 0 && wr.num_sge == 1 &&
                          wr.sg_list != nullptr && wr.sg_list->length != 0;
    if (!is_plain) return false;
    const Opcode opcode = *to_opcode(wr.opcode);
    return qp.core().try_enqueue(
        {opcode, is_silent(qp, wr), wr.wr_id, to_sge(*wr.sg_list), target_of(wr, opcode)});
}

/// Posts a list up to the first request that `post_one` refuses, and leaves `wr` there.
int post_each(auto*& wr, const auto& post_one)
{
    for (; wr != nullptr; wr = wr->next) {
        if (const int error = post_one(*wr)) return error;
    }
    return 0;
}

/// Runs `body` as a call that posts `wr`, which it advances. After a failure `bad_wr` is that.
template <class Wr>
int as_post(Wr* const& wr, Wr** bad_wr, const auto& body, CallName call = {})
{
    const int error = to_errno(body, call);
    if (error != 0 && bad_wr != nullptr) *bad_wr = wr;
    return error;
}

int post_send(ibv_qp* posted, ibv_send_wr* list, ibv_send_wr** bad_wr)
{
    return as_post(list, bad_wr, [&] {
        Qp& qp = Qp::of(posted);
        const std::lock_guard held{qp.core()};
        const int error = post_each(list, [&](const ibv_send_wr& wr) {
            const bool is_misused = wr.opcode == IBV_WR_BIND_MW && wr.bind_mw.mw != nullptr &&
                                    wr.bind_mw.mw->type != IBV_MW_TYPE_2;
            if (is_misused) return failed(EINVAL, "a window of type 1 needs ibv_bind_mw()");
            return enqueue_send(qp, wr);
        });
        qp.core().start_enqueued();
        return error;
    });
}

int bind_mw(ibv_qp* posted, ibv_mw* mw, ibv_mw_bind* bind)
{
    return to_errno([&] {
        Qp& qp = Qp::of(posted);
        ibv_send_wr wr{.wr_id = required(bind).wr_id,
                       .opcode = IBV_WR_BIND_MW,
                       .send_flags = bind->send_flags};
        wr.bind_mw = {mw, ibv_inc_rkey(required(mw).rkey), bind->bind_info};
        if ((bind->bind_info.mw_access_flags & IBV_ACCESS_ZERO_BASED) != 0)
            refuse(EINVAL, "a window of type 1 cannot be zero-based");

        const std::lock_guard held{qp.core()};
        const int error = enqueue_send(qp, wr);
        if (error == 0) mw->rkey = wr.bind_mw.rkey;
        qp.core().start_enqueued();
        return error;
    });
}

int post_receive(auto& queue, std::uint32_t max_sge, const ibv_recv_wr& wr)
{
    ndi::SgeList buffers;
    if (!gather(wr, max_sge, buffers)) return malformed(wr, max_sge);
    return errno_of(queue.post(ndi::Receive{.context = wr.wr_id}, buffers));
}

int post_recv(ibv_qp* posted, ibv_recv_wr* list, ibv_recv_wr** bad_wr)
{
    return as_post(list, bad_wr, [&] {
        const Qp& qp = Qp::of(posted);
        const std::lock_guard held{qp.core()};
        return post_each(list, [&](const ibv_recv_wr& wr) {
            if (qp.state() == IBV_QPS_RESET) return failed(EINVAL, "the QP is in RESET");
            return post_receive(qp.core(), qp.sizes().max_recv_sge, wr);
        });
    });
}

int post_srq_recv(ibv_srq* posted, ibv_recv_wr* list, ibv_recv_wr** bad_wr)
{
    return as_post(list, bad_wr, [&] {
        const Srq& srq = Srq::of(posted);
        const std::lock_guard held{*srq.core()};
        return post_each(list, [&](const ibv_recv_wr& wr) {
            return post_receive(*srq.core(), srq.max_sge(), wr);
        });
    });
}

} // namespace

int check_send(Qp& qp, const ibv_send_wr& wr)
{
    ndi::Request request;
    ndi::SgeList buffers;
    if (!translate(qp, wr, request, buffers)) return malformed(wr, qp.sizes().max_send_sge);
    return errno_of(qp.core().check(request, buffers));
}

int enqueue_send(Qp& qp, const ibv_send_wr& wr)
{
    if (try_plain(qp, wr)) return 0;
    ndi::Request request;
    ndi::SgeList buffers;
    if (!translate(qp, wr, request, buffers)) return malformed(wr, qp.sizes().max_send_sge);
    return errno_of(qp.core().enqueue(std::move(request), buffers));
}

void add_post_calls(verbs_context& table)
{
    ibv_context_ops& ops = table.context.ops;
    ops.post_send = post_send;
    ops.post_recv = post_recv;
    ops.post_srq_recv = post_srq_recv;
    ops.bind_mw = bind_mw;
}

} // namespace ndcm::compat::verbs
