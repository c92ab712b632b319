// What a device can do, which the verbs tell only in part.
#pragma once

#include <ndi/capabilities.hpp>
#include <ndi/rdmacm/quirks.hpp>

namespace ndcm::ndi::rdmacm {

struct DeviceTraits {
    Driver driver;
    ibv_device_attr attributes;
    Capabilities can;
    /// What the device itself takes inline. ndcm copies the rest of Capabilities::max_inline.
    std::size_t own_inline = 0;
};

/// Asks the device, and tries what it does not say. Throws if it cannot make the simplest things.
DeviceTraits probe_traits(ibv_context& context, bool wants_paging);

/// What to ask of the device for a QP. It has room for one request more, which is ours.
ibv_qp_cap sizes_of_qp(std::size_t sends, std::size_t receives, std::size_t buffers,
                       std::size_t inlined);

/// One region for the whole address space, by implicit on-demand paging, with these local rights.
/// Null if the device refuses.
ibv_mr* register_everything(ibv_pd& pd, unsigned access);

} // namespace ndcm::ndi::rdmacm
