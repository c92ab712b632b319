#pragma once

#include <ndi/rdmacm/provider.hpp>

namespace ndcm::ndi::rdmacm {

ibv_qp_state to_verbs(cep::QpState state);

/// What a connection needs of a verbs QP: to move it. By itself this is a QP of the caller's.
class QpBase : public detail::Qp, protected Dependent {
public:
    /// Wraps the caller's QP. Throws unless it can serve on `device`.
    QpBase(const std::shared_ptr<Device>& device, ibv_qp& qp);
    ~QpBase() override;

    [[nodiscard]] cep::LocalQp identity() const override { return identity_; }
    [[nodiscard]] cep::QpAttributes query() const override;
    [[nodiscard]] Gid gid() const override;

    /// Moves on. `path` and `mask` are what rdma_init_qp_attr() gave for that state; all that was
    /// negotiated is written over them. Returns an errno.
    [[nodiscard]] int move(const cep::QpAttributes& attributes, ibv_qp_attr path, int mask);

    /// Whether it is stopped, by us or by the device.
    [[nodiscard]] bool is_in_error() const;

    /// The device says that it has stopped it.
    virtual void on_error_event(ibv_event_type type);

    /// Fails it now if the device has, and we have yet to hear of that.
    virtual void look_for_failure() {}

    /// On iWARP, finds out that the peer has all that was sent. False if there is nothing to find
    /// out or no way to; otherwise the Link's on_delivered() follows, unless the QP stops.
    [[nodiscard]] virtual bool confirm_delivery() { return false; }

    /// The Link that is to hear of that, and of a Stoppage.
    void report_to(std::weak_ptr<Link> link) { reports_to_ = std::move(link); }

    /// Null once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_qp>& handle() const { return qp_; }

protected:
    QpBase(const std::shared_ptr<Device>& device, detail::QpParts parts);

    [[nodiscard]] std::shared_ptr<Link> link() const { return reports_to_.lock(); }
    void adopt(std::shared_ptr<ibv_qp> qp);
    void force(ibv_qp_state state);
    [[nodiscard]] Hardware& hardware() const { return hardware_; }

    void advance() override {}
    void halt() override { force(IBV_QPS_ERR); }
    void on_removed(const Failure& cause) override;

private:
    void set_rights(const cep::QpAttributes& attributes, ibv_qp_attr& path, int& mask);

    Hardware& hardware_;
    std::shared_ptr<ibv_qp> qp_;
    cep::LocalQp identity_;
    cep::QpAttributes moved_to_; // For a driver that cannot be asked.
    std::weak_ptr<Link> reports_to_;
    std::optional<bool> has_callers_rights_; // Known from its first move on.
};

} // namespace ndcm::ndi::rdmacm
