#include <ndi/roce/device.hpp>

#include <ndi/roce/memory.hpp>
#include <ndi/roce/relay.hpp>

namespace ndcm::ndi::roce {
namespace {

constexpr Capabilities device_capabilities{.max_queue_depth = 1U << 16U,
                                           .max_completions = 1U << 22U,
                                           .max_buffers = most_buffers,
                                           .max_read_buffers = most_buffers,
                                           .max_inline = 1024,
                                           .max_message = std::size_t{1} << 31U,
                                           .max_region = UINT64_MAX,
                                           .max_window = UINT64_MAX,
                                           .max_depth_alone = 1U << 16U,
                                           .max_shared_depth = 1U << 16U,
                                           .max_shared_buffers = most_buffers,
                                           .max_unregistered = std::size_t{1} << 31U};

} // namespace

std::shared_ptr<verbs::Device> Device::of(const std::shared_ptr<os::Machine>& machine)
{
    return shared(
        [&](const verbs::Device& open) {
            return typeid(open) == typeid(Device) && &open.machine() == machine.get();
        },
        [&] { return std::make_shared<Device>(machine); });
}

const Capabilities& Device::capabilities() const
{
    return device_capabilities;
}

std::shared_ptr<verbs::Pd> Device::create_pd()
{
    return std::make_shared<Pd>(*this);
}

cep::Qpn Device::add_qp(Inbox& inbox, std::optional<cep::Qpn> chosen)
{
    const std::lock_guard held{mutex()};
    if (chosen) {
        if (qps_.emplace(*chosen, &inbox).second) return *chosen;
        fail(Errc::address_in_use, "the QP number {:#x} is taken", static_cast<unsigned>(*chosen));
    }
    for (;;) { // 0 and 1 are the management QPs, and 0xffffff is multicast.
        const cep::Qpn qpn{2 + random_.bits24() % 0xff'fffdU};
        if (qps_.emplace(qpn, &inbox).second) return qpn;
    }
}

void Device::remove_qp(cep::Qpn qpn)
{
    const std::lock_guard held{mutex()};
    erase_qp(qps_, qpn);
}

bool Device::pass_on(cep::Qpn qpn, const cep::Path& path, cep::Bytes packet)
{
    const std::lock_guard held{mutex()};
    const auto found = qps_.find(qpn);
    if (found != qps_.end()) found->second->pass(path, packet);
    return found != qps_.end();
}

} // namespace ndcm::ndi::roce
