#include <ioctl/objects/address_watch.hpp>

#include <linux/rtnetlink.h>

namespace ndcm::ioctl {

AddressWatch::AddressWatch(Engine& engine) : netlink_{engine.executor()}
{
    netlink_.open({AF_NETLINK, NETLINK_ROUTE});
    fcntl(netlink_.native_handle(), F_SETFD, FD_CLOEXEC);
    const sockaddr_nl groups{.nl_family = AF_NETLINK,
                             .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
    netlink_.bind({&groups, sizeof groups});
    known_ = ndi::local_addresses();
}

void AddressWatch::start(Call& call)
{
    call.on_success([self = shared_from_this()](Output&) {});
    call_.push_back(call);
    wait();
}

void AddressWatch::wait()
{
    netlink_.async_receive(boost::asio::buffer(&message_, 1), then(&AddressWatch::on_message));
}

void AddressWatch::on_message(boost::system::error_code error, std::size_t /*size*/)
{
    // ENOBUFS only says that there were more messages.
    if (error && error != boost::asio::error::no_buffer_space)
        return finish_all(call_, status_of(error));
    const ndcm_status status = guarded([this] {
        if (ndi::local_addresses() != known_) return NDCM_STATUS_SUCCESS;
        wait();
        return NDCM_STATUS_PENDING;
    });
    if (status != NDCM_STATUS_PENDING) finish_all(call_, status);
}

} // namespace ndcm::ioctl
