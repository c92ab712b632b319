#pragma once

#include <cli/arguments.hpp>
#include <ndi/address.hpp>

#include <sys/types.h>

namespace ndcm::cli {

/// A second process, which runs `ndcm bench --listen` for as long as this object and this process
/// live.
class OwnPeer {
public:
    /// Returns once it listens on a free port of `host`. Throws if it fails to.
    OwnPeer(const Arguments& args, const ndi::Address& host);
    OwnPeer(const OwnPeer&) = delete;
    OwnPeer& operator=(const OwnPeer&) = delete;
    ~OwnPeer() { end(); }

    [[nodiscard]] const ndi::Address& address() const { return address_; }

private:
    void end() const;

    pid_t process_ = -1;
    ndi::Address address_;
};

} // namespace ndcm::cli
