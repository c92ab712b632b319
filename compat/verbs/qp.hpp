#pragma once

#include <compat/verbs/cq.hpp>
#include <compat/verbs/qp_extended.hpp>
#include <compat/verbs/route.hpp>
#include <compat/verbs/srq.hpp>
#include <ndi/roce/qp.hpp>

namespace ndcm::compat::verbs {

/// A reliable-connected QP. ndi's has no RESET state apart from INIT, and keeps only the attributes
/// that its transport needs. The rest is here.
class Qp final : public ibv_qp_ex, public Object {
public:
    /// `init` is for an RC QP, and its objects are from `owner`.
    Qp(Context& owner, const ibv_qp_init_attr_ex& init);
    ~Qp() override;

    static Qp& of(ibv_qp* qp)
    {
        return static_cast<Qp&>(required(reinterpret_cast<ibv_qp_ex*>(qp)));
    }

    // These need no lock.
    [[nodiscard]] ndi::roce::Qp& core() const
    {
        check_not_inherited();
        return *core_;
    }
    [[nodiscard]] const ibv_qp_cap& sizes() const { return sizes_; }
    [[nodiscard]] bool signals_all() const { return signals_all_; }
    [[nodiscard]] Event& event(ibv_event_type type);

    /// It needs the lock of core().
    [[nodiscard]] ibv_qp_state state() const
    {
        return core_->is_stopped() ? IBV_QPS_ERR : attributes_.qp_state;
    }

    void modify(const ibv_qp_attr& attr, unsigned mask);
    void query(ibv_qp_attr& attr, ibv_qp_init_attr& init);
    void settle() override;

    std::optional<Batch> batch; // If it was made for the extended calls.

private:
    [[nodiscard]] Event event_of(Context& owner, ibv_event_type type);
    void close();
    void move(const ibv_qp_attr& next, const Route& route);
    void on_events();
    void on_error();

    Stack& stack_;
    Use<Pd> domain_;
    Use<Cq> send_cq_;
    Use<Cq> receive_cq_;
    std::optional<Use<Srq>> srq_;
    ibv_qp_cap sizes_;
    bool signals_all_;
    Event established_;
    Event fatal_;
    Event invalid_request_;
    Event access_violation_;
    Event last_receive_;
    ibv_qp_attr attributes_{}; // Changed under both the context lock and that of core().

    // Under the context lock
    QpNumber number_;
    Route route_; // From RTR until it stops.
    ndi::verbs::QpEventChannel channel_{stack_.runtime(), [this] { on_events(); }};
    std::shared_ptr<ndi::roce::Qp> core_;
};

} // namespace ndcm::compat::verbs
