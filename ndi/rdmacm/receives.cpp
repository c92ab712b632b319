#include <ndi/rdmacm/receives.hpp>

#include <ndi/detail/failure.hpp>

namespace ndcm::ndi::rdmacm {

error_code post_error(int result)
{
    return {std::abs(result), boost::system::system_category()};
}

Receives::~Receives()
{
    release_all();
}

error_code Receives::submit(Slot slot, ibv_qp* qp, ibv_srq* srq)
{
    const std::span<const detail::Sge> buffers = queue_[slot].buffers;
    if (const error_code error = domain_.stage(buffers, bounces_[slot])) return error;

    Elements elements = domain_.elements(buffers, bounces_[slot], Use::filled);
    if (buffers.empty() && domain_.hardware().has(Quirk::empty_receive_needs_element))
        elements.add({});
    ibv_recv_wr request{
        .wr_id = receive_mark | slot, .sg_list = elements.data(), .num_sge = elements.size()};
    ibv_recv_wr* refused = nullptr;
    const int result = qp != nullptr ? ibv_post_recv(qp, &request, &refused)
                                     : ibv_post_srq_recv(srq, &request, &refused);
    if (result != 0) domain_.release(bounces_[slot]);
    return post_error(result);
}

void Receives::finish(Slot slot, std::size_t length)
{
    bounces_[slot].copy_out(queue_[slot].buffers, length);
    domain_.release(bounces_[slot]);
}

void Receives::release_all()
{
    for (Bounce& bounce : bounces_) domain_.release(bounce);
}

Srq::Srq(Domain& domain, std::size_t depth, std::size_t max_buffers)
    : detail::Srq{domain, depth, max_buffers}, receives_{domain, queue()}
{
    const ibv_srq_init_attr wanted{
        .srq_context = our_mark(),
        .attr = {static_cast<std::uint32_t>(depth), static_cast<std::uint32_t>(max_buffers)}};
    constexpr std::string_view action = "create a shared receive queue";
    ibv_srq* srq = domain.hardware().with_locked_memory([&] {
        ibv_srq_init_attr granted = wanted;
        return ibv_create_srq(domain.handle().get(), &granted);
    });
    if (srq == nullptr) fail_in_verbs(action, domain.hardware().locked_by_queue(depth));
    srq_ = own(srq, ibv_destroy_srq, action, domain.handle());
    domain.hardware().add_resource(*this);
}

error_code Srq::submit(Receives::Slot slot)
{
    return receives_.submit(slot, srq_.get());
}

void Srq::grow(std::size_t depth)
{
    if (depth <= receives_.room()) return;
    const Hardware& hardware = static_cast<Domain&>(domain()).hardware();
    hardware.check_present();
    ibv_srq_attr wanted{.max_wr = static_cast<std::uint32_t>(depth)};
    if (errno = ibv_modify_srq(srq_.get(), &wanted, IBV_SRQ_MAX_WR); errno != 0) {
        // The drivers that cannot do it give one of these.
        if (errno != EINVAL && errno != EOPNOTSUPP && errno != ENOSYS)
            fail_in_verbs("grow a shared receive queue", hardware.locked_by_queue(depth));
        detail::fail(Errc::not_supported,
                     "growing a shared receive queue is not supported by this device");
    }
    receives_.grow(depth);
}

void Srq::on_removed(const Failure& cause)
{
    srq_.reset();
    fail(cause.code);
}

} // namespace ndcm::ndi::rdmacm
