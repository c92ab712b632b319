// The fixture of the tests that hold a registration up.
#pragma once

#include "client.hpp"

#include <cstdint>
#include <vector>

namespace ndcm::tests {

/// A file with nothing but an unregistered region, and what that needs.
struct LoneRegion {
    LoneRegion()
    {
        file.call(NDCM_ND_PROVIDER_INIT, ndcm_nd_handle{1}).succeed();
        const ndcm_nd_open_adapter in{.version = 1, .adapter_id = test_adapter().ca_guid};
        pd = create(NDCM_ND_PD_CREATE,
                    file.get<ndcm_nd_descriptor>(NDCM_ND_ADAPTER_OPEN, in).handle);
        mr = create(NDCM_ND_MR_CREATE, pd);
    }

    std::uint64_t create(std::uint32_t code, std::uint64_t parent)
    {
        return file.get<std::uint64_t>(code, ndcm_nd_handle{1, 0, parent});
    }

    /// Any thread may call it.
    [[nodiscard]] ndcm_status register_memory() const
    {
        const std::uint64_t start = address_of(memory.data());
        const ndcm_nd_mr_register in{1, NDCM_ND_MR_LOCAL_WRITE, memory.size(), start, mr, start};
        return ndcm_ioctl(file.id, NDCM_ND_MR_REGISTER, &in, sizeof in, nullptr, 0, nullptr,
                          NDCM_BLOCK);
    }

    std::vector<char> memory = std::vector<char>(4096);
    File file;
    std::uint64_t pd = 0;
    std::uint64_t mr = 0;
    Status status{NDCM_STATUS_PENDING}; ///< Of the held registration.
};

} // namespace ndcm::tests
