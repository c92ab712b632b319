// librdmacm's channels, ids and events, owned.
#pragma once

#include <cep/private_data.hpp>
#include <ndi/os/errors.hpp>

#include <rdma/rdma_cma.h>

#include <memory>

namespace ndcm::ndi::rdmacm {

using Channel = std::shared_ptr<rdma_event_channel>;

/// Keeps its channel open. Dropping the last copy may block on iWARP. In the child of a fork() it
/// leaves the parent's id alone.
using IdHandle = std::shared_ptr<rdma_cm_id>;

/// A copy of an event that has been acknowledged, so that nothing can wait for that.
struct Event {
    rdma_cm_event_type type{};
    int status = 0;
    rdma_cm_id* id = nullptr; // Of a request: new, and the receiver's to destroy.
    rdma_conn_param param{};  // Its depths are in our view.
    cep::PrivateData data;
};

/// For the `result` of a call of librdmacm.
inline int errno_of(int result)
{
    return result == 0 ? 0 : errno;
}

/// A channel that never blocks. Throws an error that says what is missing.
Channel open_channel();

std::optional<Event> next_event(const Channel& channel);

/// Throws.
IdHandle open_id(const Channel& channel);

/// Takes over an id that is on `channel`.
IdHandle adopt_id(rdma_cm_id* id, const Channel& channel);

/// Moves the id to `channel`, which the result keeps open too. Throws.
IdHandle migrate_id(const IdHandle& id, const Channel& channel);

/// Throws.
void set_option(const IdHandle& id, int name, auto value)
{
    if (rdma_set_option(id.get(), RDMA_OPTION_ID, name, &value, sizeof value) != 0)
        os::fail_with_errno("set an option of an RDMA id");
}

/// Throws an error that names the cause.
void bind_id(const IdHandle& id, const Address& address);

/// Sends a reject, whose reason is always 28. Returns an errno.
int reject(const IdHandle& id, cep::Bytes data);

Address local_address(const IdHandle& id);
Address peer_address(rdma_cm_id& id);

void make_non_blocking(int fd);

} // namespace ndcm::ndi::rdmacm
