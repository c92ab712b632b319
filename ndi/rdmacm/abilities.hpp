// What a device can do, which the verbs tell only in part.
#pragma once

#include <ndi/capabilities.hpp>

#include <infiniband/verbs.h>

#include <memory>

namespace ndcm::ndi::rdmacm {

/// The drivers whose ways we must know.
enum class Driver : std::uint8_t { other, rxe, siw };

Driver driver_of(const ibv_device_attr& attributes);

/// Asks the device, and tries what it does not say. Throws if it cannot make the simplest things.
Capabilities probe_capabilities(const std::shared_ptr<ibv_context>& context,
                                const ibv_device_attr& attributes);

/// One region for the whole address space, by implicit on-demand paging, with no remote rights.
/// Null if the device refuses.
ibv_mr* register_everything(ibv_pd& pd);

} // namespace ndcm::ndi::rdmacm
