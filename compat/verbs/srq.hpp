#pragma once

#include <compat/verbs/memory.hpp>
#include <ndi/verbs/srq.hpp>

namespace ndcm::compat::verbs {

class Srq final : public ibv_srq, public Object {
public:
    Srq(Context& owner, Pd& domain, const ibv_srq_init_attr& init);

    static Srq& of(ibv_srq* srq) { return static_cast<Srq&>(required(srq)); }

    [[nodiscard]] const std::shared_ptr<ndi::verbs::Srq>& core() const
    {
        check_not_inherited();
        return core_;
    }
    [[nodiscard]] std::uint32_t max_sge() const { return max_sge_; }
    [[nodiscard]] Event& limit_event() { return limit_reached_; }

    [[nodiscard]] ibv_srq_attr query() const;
    void modify(const ibv_srq_attr& attr, unsigned mask);
    void settle() override { limit_reached_.settle(); }

private:
    Use<Pd> domain_;
    std::uint32_t max_sge_;
    Event limit_reached_;
    std::shared_ptr<ndi::verbs::Srq> core_;
};

} // namespace ndcm::compat::verbs
