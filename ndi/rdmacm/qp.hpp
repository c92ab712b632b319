#pragma once

#include <ndi/rdmacm/provider.hpp>

namespace ndcm::ndi::rdmacm {

ibv_qp_state to_verbs(cep::QpState state);

class Qp final : public detail::Qp, Dependent {
public:
    explicit Qp(const std::shared_ptr<Device>& device);
    ~Qp() override;

    [[nodiscard]] cep::LocalQp identity() const override { return identity_; }
    [[nodiscard]] cep::QpAttributes query() const override;
    void stop() override;

    /// Moves on. `path` and `mask` are what rdma_init_qp_attr() gave for that state; all that was
    /// negotiated is written over them. Returns an errno.
    [[nodiscard]] int move(const cep::QpAttributes& attributes, ibv_qp_attr path, int mask);

    /// Null once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_qp>& handle() const { return qp_; }

private:
    void on_removed(const Failure& cause) override;

    Hardware& hardware_;
    std::shared_ptr<ibv_qp> qp_;
    cep::LocalQp identity_;
};

} // namespace ndcm::ndi::rdmacm
