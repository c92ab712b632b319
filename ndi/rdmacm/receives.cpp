#include <ndi/rdmacm/receives.hpp>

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

    Elements elements = domain_.elements(buffers, bounces_[slot]);
    ibv_recv_wr request{.wr_id = receive_mark | slot,
                        .sg_list = elements.data(),
                        .num_sge = static_cast<int>(elements.size())};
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
    ibv_srq_init_attr wanted{
        .attr = {static_cast<std::uint32_t>(depth), static_cast<std::uint32_t>(max_buffers)}};
    srq_ = own(ibv_create_srq(domain.handle().get(), &wanted), ibv_destroy_srq,
               "create a shared receive queue", domain.handle());
    domain.hardware().add_resource(*this);
}

error_code Srq::submit(Receives::Slot slot)
{
    return receives_.submit(slot, srq_.get());
}

} // namespace ndcm::ndi::rdmacm
