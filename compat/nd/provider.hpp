// Finds and opens the adapter for an address, in either version.
#pragma once

#include <compat/nd/session.hpp>

namespace ndcm::compat::nd {

/// The id of the adapter that has a local address, whatever its port and scope.
[[nodiscard]] UINT64 adapter_id(const Session& session, ndcm_sockaddr local);

[[nodiscard]] std::vector<ndcm_sockaddr> local_addresses(const Session& session);

/// As NdOpenAdapter().
HRESULT open_adapter(const std::shared_ptr<Session>& session, REFIID iid, const sockaddr* address,
                     SIZE_T size, VOID** out);

} // namespace ndcm::compat::nd
