// Writes through the C interface, on the null device.
#include "work.hpp"

#include <uapi/ndcm.h>

#include <array>
#include <cstdlib>

namespace ndcm::bench {
namespace {

constexpr std::uint32_t version = NDCM_ND_VERSION;

/// Its objects last as long as it does.
class File {
public:
    File() { expect(ndcm_open(&file_) == NDCM_STATUS_SUCCESS); }
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File() { ndcm_close(file_); }

    [[nodiscard]] ndcm_file get() const { return file_; }

    template <class Out = std::uint64_t>
    Out call(std::uint32_t code, const auto& in) const
    {
        Out out{};
        expect(ndcm_ioctl(file_, code, &in, sizeof in, &out, sizeof out, nullptr, NDCM_BLOCK) ==
               NDCM_STATUS_SUCCESS);
        return out;
    }

    void order(std::uint32_t code, const auto& in) const
    {
        expect(ndcm_ioctl(file_, code, &in, sizeof in, nullptr, 0, nullptr, NDCM_BLOCK) ==
               NDCM_STATUS_SUCCESS);
    }

    std::uint64_t create(std::uint32_t code, const auto& in) const
    {
        return call<ndcm_nd_descriptor>(code, in).handle;
    }

private:
    ndcm_file file_{};
};

ndcm_nd_handle named(std::uint64_t handle)
{
    return {.version = version, .handle = handle};
}

void connect(const File& file, std::uint64_t adapter, std::uint64_t qp, const ndcm_sockaddr& local)
{
    const std::uint64_t connector = file.call(NDCM_ND_CONNECTOR_CREATE, named(adapter));
    file.order(NDCM_ND_CONNECTOR_BIND,
               ndcm_nd_bind{.version = version, .handle = connector, .address = local});
    ndcm_nd_connect request{.version = version, .connector = connector, .qp = qp};
    ndcm_parse_address("127.0.0.1:7471", &request.destination);
    file.order(NDCM_ND_CONNECTOR_CONNECT, request);
    file.order(NDCM_ND_CONNECTOR_COMPLETE_CONNECT, named(connector));
}

} // namespace

void write_by_c(std::size_t count)
{
    setenv("NDCM_FABRIC", "rdmacm", 1);
    const File file;
    file.order(NDCM_ND_PROVIDER_INIT, named(0));
    ndcm_nd_resolve_address local{.version = version};
    ndcm_parse_address("127.0.0.1", &local.address);
    const ndcm_nd_open_adapter open{
        .version = version, .adapter_id = file.call(NDCM_ND_PROVIDER_RESOLVE_ADDRESS, local)};
    const std::uint64_t adapter = file.create(NDCM_ND_ADAPTER_OPEN, open);
    const std::uint64_t pd = file.call(NDCM_ND_PD_CREATE, named(adapter));
    const std::uint64_t cq = file.create(
        NDCM_ND_CQ_CREATE, ndcm_nd_create_cq{.version = version, .depth = 256, .adapter = adapter});
    const std::uint64_t qp =
        file.create(NDCM_ND_QP_CREATE, ndcm_nd_create_qp{.header = {.version = version,
                                                                    .initiator_depth = 128,
                                                                    .max_initiator_sge = 1,
                                                                    .receive_cq = cq,
                                                                    .initiator_cq = cq,
                                                                    .pd = pd}});
    connect(file, adapter, qp, local.address);

    std::array<std::byte, 64> memory{};
    const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
    const ndcm_nd_mr_register region{.version = version,
                                     .length = memory.size(),
                                     .target_address = address,
                                     .mr = file.call(NDCM_ND_MR_CREATE, named(pd)),
                                     .address = address};
    const ndcm_sge source{address, memory.size(),
                          file.call<ndcm_nd_mr_tokens>(NDCM_ND_MR_REGISTER, region).local};

    warm_and_count([&, pair = ndcm_qp_of(file.get(), qp), queue = ndcm_cq_of(file.get(), cq)] {
        ndcm_completion done{};
        for (std::uint64_t context = 0; context < count; ++context) {
            expect(ndcm_post_write(pair, context, &source, 1, 0x1000, 7, 0) == NDCM_STATUS_SUCCESS);
            expect(ndcm_poll(queue, &done, 1) == 1 && done.status == NDCM_STATUS_SUCCESS &&
                   done.context == context);
        }
    });
}

} // namespace ndcm::bench
