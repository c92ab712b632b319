#pragma once

#include <ndi/detail/fabric.hpp>
#include <ndi/rdmacm/channel.hpp>

namespace ndcm::ndi::rdmacm {

/// An id that is bound to an address only to hear when that moves to another port.
class MoveWatch final : public detail::MoveWatch {
public:
    /// Throws.
    MoveWatch(detail::Runtime& runtime, const Address& local,
              const std::function<void()>& on_moved);

private:
    Channel channel_ = open_channel();
    Id id_ = create_id(channel_);
    detail::Watch watch_;
};

} // namespace ndcm::ndi::rdmacm
