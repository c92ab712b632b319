#include <ndi/rdmacm/library_context.hpp>

#include <ndi/os/system.hpp>

#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

namespace ndcm::ndi::rdmacm {

LibraryContext::LibraryContext(const ibv_context& context)
    : command_fd_{context.cmd_fd}, event_fd_{context.async_fd}
{
    fstat(command_fd_, &node_);
}

void LibraryContext::release() const
{
    // Listing the devices makes librdmacm close those that have gone, unless none is left.
    if (ibv_context** others = rdma_get_devices(nullptr)) return rdma_free_devices(others);

    // Then its descriptors must stay valid, as it closes them later, but need not lead to the
    // device. Device drivers cut their users off in the same way.
    struct stat now{};
    const bool still_open =
        fstat(command_fd_, &now) == 0 && now.st_dev == node_.st_dev && now.st_ino == node_.st_ino;
    const os::Descriptor nothing{open("/dev/null", O_RDWR | O_CLOEXEC)};
    if (!still_open || nothing.get() < 0) return;
    dup3(nothing.get(), event_fd_, O_CLOEXEC);
    dup3(nothing.get(), command_fd_, O_CLOEXEC);
}

} // namespace ndcm::ndi::rdmacm
