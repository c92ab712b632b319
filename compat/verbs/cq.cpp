#include <compat/verbs/cq.hpp>

#include <compat/verbs/stack.hpp>

#include <endian.h>

#include <thread>

namespace ndcm::compat::verbs {
namespace {

/// Drivers round a CQ up to one less than a power of two, and programs come to rely on the room.
std::size_t granted_entries(const Context& owner, std::int64_t asked)
{
    const std::size_t most = owner.limits().max_completions - 1;
    if (asked < 1 || std::cmp_greater(asked, most))
        refuse(EINVAL, "a CQ must have from 1 to {} entries, not {}", most, asked);
    return std::min(std::bit_ceil(static_cast<std::size_t>(asked) + 1) - 1, most);
}

ibv_wc_opcode to_wc_opcode(ndi::Opcode opcode)
{
    switch (opcode) {
    case ndi::Opcode::send: break;
    case ndi::Opcode::write: return IBV_WC_RDMA_WRITE;
    case ndi::Opcode::read: return IBV_WC_RDMA_READ;
    case ndi::Opcode::bind: return IBV_WC_BIND_MW;
    case ndi::Opcode::invalidate: return IBV_WC_LOCAL_INV;
    case ndi::Opcode::receive: return IBV_WC_RECV;
    case ndi::Opcode::receive_write: return IBV_WC_RECV_RDMA_WITH_IMM;
    case ndi::Opcode::fetch_add: return IBV_WC_FETCH_ADD;
    case ndi::Opcode::compare_swap: return IBV_WC_COMP_SWAP;
    }
    return IBV_WC_SEND;
}

ibv_wc to_wc(const ndi::Completion& completion)
{
    ibv_wc wc{};
    wc.wr_id = completion.context;
    wc.status = static_cast<ibv_wc_status>(completion.status);
    wc.opcode = to_wc_opcode(completion.opcode);
    wc.byte_len = static_cast<std::uint32_t>(completion.length);
    wc.qp_num = static_cast<std::uint32_t>(completion.qp_context);
    if (completion.immediate) {
        wc.wc_flags = IBV_WC_WITH_IMM;
        wc.imm_data = htobe32(*completion.immediate);
    } else if (completion.invalidated) {
        wc.wc_flags = IBV_WC_WITH_INV;
        wc.invalidated_rkey = static_cast<std::uint32_t>(*completion.invalidated);
    }
    return wc;
}

int poll_cq(ibv_cq* cq, int entries, ibv_wc* wc)
{
    std::size_t count = 0;
    const int error = to_errno([&] {
        if (entries < 0) refuse(EINVAL, "cannot poll for {} completions", entries);
        if (entries != 0) count = Cq::of(cq).poll({&required(wc), std::size_t(entries)});
    });
    return error == 0 ? static_cast<int>(count) : -error;
}

void check_extended(const ibv_cq_init_attr_ex& attr)
{
    const bool has_flags = (attr.comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0;
    if ((attr.comp_mask & ~unsigned{IBV_CQ_INIT_ATTR_MASK_FLAGS}) != 0 ||
        (attr.wc_flags & ~std::uint64_t{IBV_WC_STANDARD_FLAGS}) != 0 ||
        (has_flags && (attr.flags & ~unsigned{IBV_CREATE_CQ_ATTR_SINGLE_THREADED}) != 0))
        refuse(EOPNOTSUPP, "a CQ has only the standard fields, and no timestamps or other options");
}

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attr)
{
    return to_pointer([&]() -> ibv_cq_ex* {
        check_extended(required(attr));
        return Context::of(context).make<Cq>(*attr);
    });
}

} // namespace

Cq::Cq(Context& owner, const ibv_cq_init_attr_ex& attr)
    : ibv_cq_ex{.context = &owner.context,
                .channel = attr.channel,
                .cq_context = attr.cq_context,
                .handle = owner.new_handle(),
                .cqe = static_cast<int>(granted_entries(owner, attr.cqe))},
      overflow_{owner.async_events(), {{.cq = plain()}, IBV_EVENT_CQ_ERR}}
{
    if (attr.comp_vector >= owner.limits().completion_vectors)
        refuse(EINVAL, "the device has no completion vector {}", attr.comp_vector);
    if (channel != nullptr) {
        owner.check_owns(channel->context);
        CompChannel::of(channel).check_not_inherited();
        channel_.emplace(CompChannel::of(channel));
        completion_.emplace((*channel_)->events, ibv_async_event{{.cq = plain()}});
    }
    add_extended_calls(*this);
    core_ = Stack::get().source()->context().create_cq({.capacity = std::size_t(cqe)});
    locked(*core_)->set_observer(this);
}

std::size_t Cq::poll(std::span<ibv_wc> out)
{
    std::size_t count = take(out);
    if (count == 0 && core_->progress(true)) count = take(out);
    if (count != 0) return count;

    if (must_report_overflow_ && must_report_overflow_.exchange(false))
        refuse(EOVERFLOW, "the CQ has overflowed, and completions were lost");
    // The program will spin, and what it waits for is the work of a thread that needs a processor.
    std::this_thread::yield();
    return 0;
}

std::size_t Cq::take(std::span<ibv_wc> out)
{
    const std::lock_guard held{*core()};
    std::size_t count = 0;
    for (ndi::Completion one; count < out.size() && core_->poll({&one, 1}) == 1;) {
        if (one.status == ndi::Status::queue_overflow) {
            must_report_overflow_ = true;
        } else {
            out[count++] = to_wc(one);
        }
    }
    return count;
}

void Cq::arm(bool solicited_only)
{
    const std::lock_guard held{*core()};
    if (armed_ != ndi::Notify::any)
        armed_ = solicited_only ? ndi::Notify::solicited : ndi::Notify::any;
}

void Cq::on_completion(bool is_solicited) noexcept
{
    if (!armed_ || (armed_ == ndi::Notify::solicited && !is_solicited)) return;
    armed_.reset();
    if (completion_) completion_->raise();
}

void Cq::acknowledge(unsigned events)
{
    if (completion_) completion_->acknowledge(events);
}

void Cq::resize(int entries)
{
    const std::size_t granted = granted_entries(Context::of(context), entries);
    const std::lock_guard held{*core()};
    if (std::cmp_less(entries, core_->size()))
        refuse(EINVAL, "the CQ holds more than {} completions", entries);
    core_->resize(granted);
    cqe = static_cast<int>(granted);
}

void Cq::settle()
{
    if (completion_) completion_->settle();
    overflow_.settle();
}

void add_cq_calls(verbs_context& table)
{
    table.create_cq_ex = create_cq_ex;
    table.context.ops.poll_cq = poll_cq;
    table.context.ops.req_notify_cq = [](ibv_cq* cq, int solicited_only) {
        return to_errno([&] { Cq::of(cq).arm(solicited_only != 0); });
    };
}

extern "C" {

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context)
{
    return to_pointer(
        [&]() -> ibv_comp_channel* { return Context::of(context).make<CompChannel>(); });
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel)
{
    return destroy<CompChannel>(channel);
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context, ibv_comp_channel* channel,
                      int comp_vector)
{
    ibv_cq_init_attr_ex attr{.cqe = static_cast<std::uint32_t>(cqe),
                             .cq_context = cq_context,
                             .channel = channel,
                             .comp_vector = static_cast<std::uint32_t>(comp_vector)};
    return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

int ibv_resize_cq(ibv_cq* cq, int cqe)
{
    return to_errno([&] { Cq::of(cq).resize(cqe); });
}

int ibv_destroy_cq(ibv_cq* cq)
{
    return destroy<Cq>(cq);
}

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** cq_context)
{
    if (channel == nullptr || cq == nullptr || cq_context == nullptr) return failed(EINVAL), -1;
    const std::optional<ibv_async_event> fetched = CompChannel::of(channel).events.fetch();
    if (!fetched) return -1;
    *cq = fetched->element.cq;
    *cq_context = Cq::of(*cq).cq_context;
    return 0;
}

void ibv_ack_cq_events(ibv_cq* cq, unsigned nevents)
{
    to_errno([&] { Cq::of(cq).acknowledge(nevents); });
}

} // extern "C"

} // namespace ndcm::compat::verbs
