#include <ndi/roce/qp.hpp>

namespace ndcm::ndi::roce {

Qp::Qp(Stack& stack, std::shared_ptr<detail::Device> device)
    : detail::Qp{std::move(device)},
      stack_{stack},
      identity_{.psn = cep::Psn{stack.random().bits24()}}
{
    // 0 and 1 are the management QPs, and 0xffffff is multicast.
    do {
        identity_.qpn = cep::Qpn{2 + stack.random().bits24() % 0xff'fffdU};
    } while (!stack.qps.emplace(identity_.qpn, this).second);
}

Qp::~Qp()
{
    stack_.qps.erase(identity_.qpn);
}

void Qp::stop()
{
    attributes_.state = cep::QpState::error;
    socket_.reset();
}

bool Qp::move(const cep::QpAttributes& attributes, std::shared_ptr<Socket> socket,
              const cep::Path& path)
{
    if (attributes.state == cep::QpState::error) {
        stop();
        return true;
    }
    if (attributes_.state == cep::QpState::error) return false;
    attributes_ = attributes;
    socket_ = std::move(socket);
    path_ = path;
    return true;
}

} // namespace ndcm::ndi::roce
