#pragma once

#include <ioctl/object.hpp>
#include <ndi/adapter.hpp>

#include <boost/asio/generic/raw_protocol.hpp>

namespace ndcm::ioctl {

/// Ends one call when ndi::local_addresses() changes. It has no handle: the call owns it.
class AddressWatch : public Object {
public:
    /// Changes count from now on.
    explicit AddressWatch(Engine& engine);

    void start(Call& call);

private:
    void wait();
    void on_message(boost::system::error_code error, std::size_t size);

    boost::asio::generic::raw_protocol::socket netlink_;
    std::byte message_{}; // Only its arrival matters.
    std::vector<ndi::Address> known_;
    IntrusiveList<Call> call_;
};

} // namespace ndcm::ioctl
