#pragma once

#include <ndi/rdmacm/provider.hpp>

namespace ndcm::ndi::rdmacm {

ibv_qp_state to_verbs(cep::QpState state);

/// What a connection needs of a verbs QP: to move it. By itself this is a QP of the caller's.
class QpBase : public detail::Qp, protected Dependent {
public:
    /// Wraps the caller's QP. Throws unless it can serve on `device`.
    QpBase(const std::shared_ptr<Device>& device, ibv_qp& qp);

    [[nodiscard]] cep::LocalQp identity() const override { return identity_; }
    [[nodiscard]] cep::QpAttributes query() const override;
    [[nodiscard]] Gid gid() const override;

    /// Moves on. `path` and `mask` are what rdma_init_qp_attr() gave for that state; all that was
    /// negotiated is written over them. Returns an errno.
    [[nodiscard]] int move(const cep::QpAttributes& attributes, ibv_qp_attr path, int mask);

    /// Null once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_qp>& handle() const { return qp_; }

protected:
    QpBase(const std::shared_ptr<Device>& device, detail::QpParts parts);

    void adopt(std::shared_ptr<ibv_qp> qp);
    void force(ibv_qp_state state);
    [[nodiscard]] Hardware& hardware() const { return hardware_; }

    void advance() override {}
    void halt() override { force(IBV_QPS_ERR); }
    void on_removed(const Failure& cause) override;

private:
    Hardware& hardware_;
    std::shared_ptr<ibv_qp> qp_;
    cep::LocalQp identity_;
};

} // namespace ndcm::ndi::rdmacm
