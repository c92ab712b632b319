#pragma once

#include <infiniband/verbs.h>
#include <sys/stat.h>

namespace ndcm::ndi::rdmacm {

/// The context that librdmacm keeps open on each device, for the life of the process.
///
/// The software drivers cannot finish removing a device while any context is open, so
/// `rdma link delete` would hang until we exit, and the device could not come back.
class LibraryContext {
public:
    explicit LibraryContext(const ibv_context& context);

    /// Lets go of it, once its device has been removed. May block.
    void release() const;

private:
    int command_fd_;
    int event_fd_;
    struct stat node_{};
};

} // namespace ndcm::ndi::rdmacm
