#pragma once

#include <ndi/detail/fabric.hpp>

namespace ndcm::ndi::detail {

/// Which fabric serves `local`, which may be a wildcard, if `wish` leaves the choice to us.
Fabric choose_fabric(Runtime& runtime, const Address& local, Fabric wish);

/// The Device for `local`, on the chosen fabric.
std::shared_ptr<Device> open_device(Runtime& runtime, const Address& local, Fabric wish);

} // namespace ndcm::ndi::detail
