#pragma once

#include <ndi/rdmacm/context.hpp>
#include <ndi/verbs/qp.hpp>

namespace ndcm::ndi::rdmacm {

/// What a connection needs of a verbs QP: to move it. By itself this is a QP of the caller's.
class QpBase : public verbs::Qp {
public:
    /// Wraps the caller's QP. Throws unless it can serve on `source`.
    QpBase(SourceAddress& source, ibv_qp& qp);
    ~QpBase() override { close(); }

    [[nodiscard]] cep::QpAttributes query() const override;
    [[nodiscard]] Gid gid() const override;
    [[nodiscard]] ibv_qp* native() const override { return qp_.get(); }

    /// Moves it. `path` and `mask` are what rdma_init_qp_attr() gave for that state; all that was
    /// negotiated is written over them. Returns an errno.
    ///
    /// Call it without the lock. It lets go of that for the system call, which may be slow, so that
    /// other QPs on its queues go on.
    [[nodiscard]] int modify(const cep::QpAttributes& attributes, ibv_qp_attr path, int mask);

    /// Whether it is stopped, by us or by the device.
    [[nodiscard]] bool is_in_error() const;

    /// Fails it now if the device has, and we have yet to hear of that.
    virtual void look_for_failure() {}

    /// Null once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_qp>& handle() const { return qp_; }

protected:
    QpBase(SourceAddress& source, verbs::QpParts parts);

    void adopt(std::shared_ptr<ibv_qp> qp);
    void force(ibv_qp_state state);
    [[nodiscard]] std::optional<ibv_qp_attr> ask(int mask) const; // Empty, with errno.
    [[nodiscard]] Context& context() const { return context_; }
    [[nodiscard]] Device& device() const { return context_.device(); }
    [[nodiscard]] const QueueEvents& events() const { return events_; }

    /// Acts on its asynchronous events.
    void act_on_events();

    /// The device says that it has stopped it.
    virtual void on_error_event(ibv_event_type type);

    void on_open() override;
    void on_close() override;
    void on_timer() override { act_on_events(); }
    void on_removed(const Failure& cause) override;
    void advance() override {}
    void halt() override { force(IBV_QPS_ERR); }

private:
    void set_rights(const cep::QpAttributes& attributes, ibv_qp_attr& path, int& mask);

    Context& context_;
    std::shared_ptr<ibv_qp> qp_;
    const ibv_qp* address_ = nullptr; // Its name in the device's table, even after a removal.
    QueueEvents events_{timer()};
    cep::QpAttributes moved_to_;             // For a driver that cannot be asked.
    std::optional<bool> has_callers_rights_; // Known from its first move on.
};

} // namespace ndcm::ndi::rdmacm
