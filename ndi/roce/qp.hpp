#pragma once

#include <ndi/roce/stack.hpp>

namespace ndcm::ndi::roce {

class Qp final : public detail::Qp {
public:
    Qp(Stack& stack, std::shared_ptr<detail::Device> device);
    ~Qp() override;

    [[nodiscard]] cep::LocalQp identity() const override { return identity_; }
    [[nodiscard]] cep::QpAttributes query() const override { return attributes_; }
    void stop() override;

    /// False if the QP is in error already. From RTR on, its packets take `path` through `socket`.
    bool move(const cep::QpAttributes& attributes, std::shared_ptr<Socket> socket,
              const cep::Path& path);

private:
    Stack& stack_;
    cep::LocalQp identity_;
    cep::QpAttributes attributes_{.state = cep::QpState::init};
    std::shared_ptr<Socket> socket_;
    cep::Path path_;
};

} // namespace ndcm::ndi::roce
