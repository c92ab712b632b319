#include <ndi/rdmacm/receives.hpp>

#include <ndi/os/errors.hpp>

namespace ndcm::ndi::rdmacm {

error_code Receives::submit(Slot slot, ibv_qp* qp, ibv_srq* srq)
{
    const std::span<const Sge> buffers = queue_[slot].buffers;
    if (const error_code error = pd_.stage(buffers, bounces_[slot])) return error;

    std::array<ibv_sge, most_buffers> elements;
    pd_.write_elements(buffers, bounces_[slot], Use::filled, elements);
    const bool needs_one = buffers.empty() && pd_.device().has(Quirk::empty_receive_needs_element);
    ibv_recv_wr request{.wr_id = receive_mark | slot,
                        .sg_list = elements.data(),
                        .num_sge = needs_one ? 1 : static_cast<int>(buffers.size())};
    ibv_recv_wr* refused = nullptr;
    const int result = qp != nullptr ? ibv_post_recv(qp, &request, &refused)
                                     : ibv_post_srq_recv(srq, &request, &refused);
    if (result != 0) pd_.unstage(bounces_[slot], context_);
    return from_errno(std::abs(result)); // One driver negates its errnos.
}

void Receives::finish(Slot slot, std::size_t length)
{
    if (!bounces_[slot].in_use()) return;
    bounces_[slot].copy_out(queue_[slot].buffers, length);
    pd_.unstage(bounces_[slot], context_);
}

void Receives::release_all()
{
    for (Bounce& bounce : bounces_) pd_.unstage(bounce, context_);
}

Srq::Srq(Context& context, std::shared_ptr<verbs::Pd> pd, std::size_t depth,
         std::size_t max_buffers)
    : verbs::Srq{context, std::move(pd), depth, max_buffers},
      device_{context.device()},
      receives_{context, static_cast<Pd&>(*this->pd()), queue()}
{
    const std::shared_ptr<ibv_pd> domain = static_cast<Pd&>(*this->pd()).handle();
    const ibv_srq_attr sizes{static_cast<std::uint32_t>(depth),
                             static_cast<std::uint32_t>(max_buffers)};
    constexpr std::string_view action = "create a shared receive queue";
    ibv_srq* srq = device_.with_locked_memory([&] {
        ibv_srq_init_attr granted{own_tag(), sizes};
        return ibv_create_srq(domain.get(), &granted);
    });
    if (srq == nullptr) fail_in_verbs(action, device_.locked_by_queue(depth));
    srq_ = own(srq, ibv_destroy_srq, action, domain);
}

void Srq::grow(std::size_t depth)
{
    if (depth <= receives_.room()) return;
    context().check_present();
    ibv_srq_attr wanted{.max_wr = static_cast<std::uint32_t>(depth)};
    if (errno = ibv_modify_srq(srq_.get(), &wanted, IBV_SRQ_MAX_WR); errno != 0) {
        // The drivers that cannot do it give one of these.
        if (errno != EINVAL && errno != EOPNOTSUPP && errno != ENOSYS)
            fail_in_verbs("grow a shared receive queue", device_.locked_by_queue(depth));
        fail(Errc::not_supported, "growing a shared receive queue is not supported by this device");
    }
    receives_.grow(depth);
}

void Srq::on_removed(const Failure& cause)
{
    srq_.reset();
    verbs::Srq::on_removed(cause);
}

} // namespace ndcm::ndi::rdmacm
