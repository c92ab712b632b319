// What the device does while a registration is held up.
#include "catch.hpp"
#include "client.hpp"
#include "held_registration.hpp"
#include "lone_region.hpp"

namespace ndcm::tests {
namespace {

TEST_CASE_METHOD(LoneRegion, "other ioctls go on during a registration", "[iwarp]")
{
    HeldRegistration held{[&] { status = {register_memory()}; }};
    const ndcm_nd_handle named{1, 0, mr};
    ndcm_status expected = NDCM_STATUS_INVALID_HANDLE;
    SECTION("to them, the region is not yet registered")
    {
        CHECK(create(NDCM_ND_MR_CREATE, pd) != 0);
        CHECK(file.call(NDCM_ND_MR_DEREGISTER, named).status() == NDCM_STATUS_INVALID_DEVICE_STATE);
        expected = NDCM_STATUS_SUCCESS;
    }
    SECTION("one that frees the region and its domain fails the registration")
    {
        CHECK(file.call(NDCM_ND_MR_FREE, named).status() == NDCM_STATUS_SUCCESS);
        file.call(NDCM_ND_PD_FREE, ndcm_nd_handle{1, 0, pd}).succeed();
    }
    SECTION("closing the device's last file fails it too")
    {
        CHECK(Status{ndcm_close(file.id)} == NDCM_STATUS_SUCCESS);
    }
    CHECK(held.release());
    CHECK(status == expected);
}

TEST_CASE_METHOD(LoneRegion, "of two registrations of one region, the first to end wins", "[iwarp]")
{
    HeldRegistration held{[&] { status = {register_memory()}; }};
    CHECK(Status{register_memory()} == NDCM_STATUS_SUCCESS);
    CHECK(held.release());
    CHECK(status == NDCM_STATUS_INVALID_DEVICE_STATE);
    CHECK(file.call(NDCM_ND_MR_DEREGISTER, ndcm_nd_handle{1, 0, mr}).status() ==
          NDCM_STATUS_SUCCESS);
}

TEST_CASE("a registration delays no post, poll or notification of the C interface", "[iwarp]")
{
    const bool is_ibal = GENERATE(false, true);
    const auto sender = Client::of(is_ibal ? 13 : NDCM_ND_VERSION);
    NdClient receiver;
    establish(*sender, receiver);

    std::vector<char> memory(4096);
    const std::uint64_t start = address_of(memory.data());
    const ndcm_nd_handle pd{1, 0, sender->pd};
    const std::uint64_t mr = is_ibal ? 0 : sender->file.get<std::uint64_t>(NDCM_ND_MR_CREATE, pd);
    std::uint32_t ib_status = NDCM_IB_SUCCESS;
    HeldRegistration held{[&] {
        if (is_ibal) {
            const ndcm_ibal_reg_mr in{sender->pd, start, memory.size(), NDCM_IB_ACCESS_LOCAL_WRITE};
            ib_status = sender->file.get<ndcm_ibal_registered>(NDCM_IBAL_REG_MR, in).status;
        } else {
            const ndcm_nd_mr_register in{1,    NDCM_ND_MR_LOCAL_WRITE, memory.size(), start, mr,
                                         start};
            sender->file.call(NDCM_ND_MR_REGISTER, in).succeed();
        }
    }};

    const ndcm_sge from = sender->piece(0, 1);
    const ndcm_sge into = receiver.piece(0, 1);
    for (const char byte : {'a', 'b', 'c'}) {
        sender->memory[0] = byte;
        Call notified = receiver.notify();
        REQUIRE(ndcm_post_receive(receiver.queue_pair, 0, &into, 1) == NDCM_STATUS_SUCCESS);
        REQUIRE(ndcm_post_send(sender->queue_pair, 0, &from, 1, 0) == NDCM_STATUS_SUCCESS);
        CHECK(notified.status() == NDCM_STATUS_SUCCESS);
        CHECK(Status{receiver.next_completion().status} == NDCM_STATUS_SUCCESS);
        CHECK(Status{sender->next_completion().status} == NDCM_STATUS_SUCCESS);
        CHECK(receiver.memory[0] == byte);
    }
    CHECK(held.release());
    CHECK(ib_status == NDCM_IB_SUCCESS);
}

} // namespace
} // namespace ndcm::tests
