// The RDMA devices as sysfs shows them, even to a process that may not open them.
#pragma once

#include <ndi/os/network.hpp>

namespace ndcm::ndi::rdmacm {

/// Whether the kernel has any RDMA module loaded.
bool has_rdma_modules();

std::vector<std::string> present_devices();

bool is_active(const std::string& device, unsigned port);

/// Which network interface belongs to which device, read once.
class Netdevs {
public:
    struct Entry {
        std::string device;
        unsigned port = 1;
        std::string interface;
        std::string identity; // In hex: a GID, or the interface's link address.
    };

    Netdevs();

    /// The entry for an interface of this network namespace, or null. sysfs also names those of
    /// other namespaces, where an "eth0" is not ours.
    [[nodiscard]] const Entry* behind(const os::Interface& interface) const;

private:
    std::vector<Entry> entries_;
};

} // namespace ndcm::ndi::rdmacm
