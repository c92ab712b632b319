#include <compat/verbs/srq.hpp>

#include <compat/verbs/stack.hpp>

namespace ndcm::compat::verbs {

Srq::Srq(Context& owner, Pd& domain, const ibv_srq_init_attr& init)
    : ibv_srq{.context = &owner.context,
              .srq_context = init.srq_context,
              .pd = &domain,
              .handle = owner.new_handle()},
      domain_{domain},
      max_sge_{std::max(init.attr.max_sge, 1U)},
      limit_reached_{owner.async_events(), {{.srq = this}, IBV_EVENT_SRQ_LIMIT_REACHED}}
{
    ndi::check_size("an SRQ's max_wr", init.attr.max_wr, 1, owner.limits().max_shared_depth);
    ndi::check_size("an SRQ's max_sge", max_sge_, 1, owner.limits().max_shared_buffers);
    core_ = Stack::get().source()->context().create_srq(domain.core(), init.attr.max_wr, max_sge_);
}

ibv_srq_attr Srq::query() const
{
    const std::lock_guard held{*core()};
    return {.max_wr = static_cast<std::uint32_t>(core_->queue().depth()),
            .max_sge = max_sge_,
            .srq_limit = static_cast<std::uint32_t>(core_->limit())};
}

void Srq::modify(const ibv_srq_attr& attr, unsigned mask)
{
    if ((mask & ~unsigned{IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT}) != 0)
        refuse(EINVAL, "unknown SRQ attributes {:#x}", mask);
    const bool resizes = (mask & IBV_SRQ_MAX_WR) != 0;
    const std::lock_guard held{*core()};
    const std::size_t limit = (mask & IBV_SRQ_LIMIT) != 0 ? attr.srq_limit : core_->limit();
    ndi::check_size("an SRQ's limit", limit, 0, resizes ? attr.max_wr : core_->queue().depth());
    if (resizes) core_->resize(attr.max_wr);
    core_->set_limit(limit, [this] { limit_reached_.raise(); });
}

extern "C" {

ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr)
{
    return to_pointer([&]() -> ibv_srq* {
        Pd& domain = Pd::of(pd);
        Srq* const srq = Context::of(domain.context).make<Srq>(domain, required(srq_init_attr));
        srq_init_attr->attr.max_sge = srq->max_sge();
        return srq;
    });
}

int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* srq_attr, int srq_attr_mask)
{
    return to_errno(
        [&] { Srq::of(srq).modify(required(srq_attr), static_cast<unsigned>(srq_attr_mask)); });
}

int ibv_query_srq(ibv_srq* srq, ibv_srq_attr* srq_attr)
{
    return to_errno([&] { required(srq_attr) = Srq::of(srq).query(); });
}

int ibv_destroy_srq(ibv_srq* srq)
{
    return destroy<Srq>(srq);
}

} // extern "C"

} // namespace ndcm::compat::verbs
