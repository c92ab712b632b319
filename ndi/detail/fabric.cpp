#include <ndi/detail/fabric.hpp>

#include <cep/describe.hpp>

namespace ndcm::ndi::detail {

Link::Link(std::shared_ptr<Device> device, cep::Side side)
    : runtime_{device->runtime()}, device_{std::move(device)}, side_{side}, hold_{runtime_}
{}

void Link::trace(cep::Rung rung, bool received) const
{
    const cep::Path path = ends();
    runtime_.tracer()({std::move(rung), received, path.local, path.remote});
}

void Link::tell(cep::Notice notice)
{
    if (on_notice_) std::function{on_notice_}(notice);
    if (notice == cep::Notice::closed) hold_.reset();
}

void Link::set_cause(Failure cause)
{
    if (!cause_ && endpoint().state() != cep::State::closed) cause_ = std::move(cause);
}

void Link::abort(Failure cause)
{
    set_cause(std::move(cause));
    handle(cep::Destroy{});
}

void Link::start_qp()
{
    qp_->start(endpoint().peer_data_and_depths().depths.init_depth);
}

void Link::on_moved(cep::QpState state)
{
    remark([&] { return describe(qp_->query()); });
    if (state == cep::QpState::rts) start_qp();
    if (state != cep::QpState::error) handle(cep::QpMoved{});
}

} // namespace ndcm::ndi::detail
