// Every code, with every short length and every wrong handle.
#include "catch.hpp"
#include "samples.hpp"

namespace ndcm::tests {
namespace {

bool is_untouched(const Call& call)
{
    return call.bytes() == 0 &&
           std::ranges::count(call.output(), std::byte{0xee}) == std::ssize(call.output());
}

/// Nothing has ended or been freed, and the QP still connects.
void check_unchanged(World& world)
{
    Client& client = *world.client;
    CHECK(ndcm_cancel(client.file.id, NDCM_ANY_TAG) == NDCM_STATUS_NOT_FOUND);
    CHECK(ndcm_mr_of(client.file.id, client.mr) != nullptr);
    CHECK(ndcm_cq_of(client.file.id, client.cq) != nullptr);
    CHECK_FALSE(client.get_request().returned() == NDCM_STATUS_INVALID_HANDLE);
    NdClient peer;
    establish(client, peer);
}

ndcm_status for_bad_handle(std::uint32_t version, const Sample& sample, Kind wanted,
                           std::optional<Kind> given)
{
    if (version == NDCM_ND_VERSION) return NDCM_STATUS_INVALID_HANDLE;
    const auto is = [&](std::uint32_t in_13, std::uint32_t in_7) {
        return sample.code == (version == 13 ? in_13 : in_7);
    };
    if (sample.code == NDCM_IBAL_DESTROY_CEP) return NDCM_STATUS_SUCCESS;
    if (is(NDCM_IBAL13_DREQ, NDCM_IBAL7_DREQ) || is(NDCM_IBAL13_GET_PDATA, NDCM_IBAL7_GET_PDATA))
        return NDCM_STATUS_CONNECTION_INVALID;
    if (is(NDCM_IBAL13_NOTIFY_DREQ, 0))
        return given == Kind::listener ? NDCM_STATUS_INVALID_DEVICE_REQUEST
                                       : NDCM_STATUS_CONNECTION_INVALID;
    if (is(NDCM_IBAL13_GET_REQ, NDCM_IBAL7_GET_REQ))
        return given == Kind::connector ? NDCM_STATUS_INVALID_DEVICE_REQUEST
                                        : NDCM_STATUS_UNSUCCESSFUL;
    if (wanted == Kind::connector && is(NDCM_IBAL13_REP, NDCM_IBAL7_REP))
        return NDCM_STATUS_CONNECTION_ABORTED;
    if (wanted == Kind::connector && (is(NDCM_IBAL13_REQ, 0) || is(NDCM_IBAL13_CANCEL_CM, 0)))
        return NDCM_STATUS_UNSUCCESSFUL;
    return NDCM_STATUS_INVALID_HANDLE;
}

std::uint32_t ib_status_for_bad(Kind kind)
{
    const std::map<Kind, std::uint32_t> statuses{{Kind::adapter, 30}, {Kind::cq, 32},
                                                 {Kind::qp, 33},      {Kind::pd, 35},
                                                 {Kind::mr, 36},      {Kind::connector, 42}};
    return statuses.at(kind);
}

TEST_CASE("the samples cover every code that the device knows", "[sweep]")
{
    const std::uint32_t version = GENERATE(from_range(versions));
    World world{version};
    for (const std::uint32_t base : {0x0012'0000U, 0x003b'0000U}) {
        for (std::uint32_t code = base; code < base + 0x1000; ++code) {
            const bool opens = code == (version == 1 ? NDCM_ND_PROVIDER_INIT : NDCM_IBAL_BIND);
            const bool known = opens || std::ranges::count(world.samples, code, &Sample::code) == 1;
            const Call call = world.client->file.call(code, Buffer(1));
            if (known == (call.returned() == NDCM_STATUS_INVALID_DEVICE_REQUEST))
                FAIL_CHECK("version " << version << ", code " << std::hex << code);
        }
    }
    CHECK(world.samples.size() > 25);
}

TEST_CASE("every short buffer is refused, and changes nothing", "[sweep]")
{
    const std::uint32_t version = GENERATE(from_range(versions));
    const ndcm_status too_short =
        version == 1 ? NDCM_STATUS_BUFFER_TOO_SMALL : NDCM_STATUS_INVALID_PARAMETER;
    World world{version};
    File& file = world.client->file;

    const auto sweep = [](File& on, const Sample& sample, ndcm_status status) {
        const auto refuses = [&](const Buffer& input, std::size_t output_size) {
            ndcm_open(nullptr); // Leaves another cause.
            const Call call = on.call(sample.code, input, output_size);
            CAPTURE(sample.code, input.size(), output_size);
            REQUIRE(call.returned() == status);
            REQUIRE_THAT(ndcm_last_error(), mentions("this code takes"));
            REQUIRE(is_untouched(call));
        };
        for (auto end = sample.input.begin(); end != sample.input.end(); ++end)
            refuses({sample.input.begin(), end}, sample.output_size);
        for (std::size_t size = 0; size < sample.output_size; ++size) refuses(sample.input, size);
    };
    for (const Sample& sample : world.samples) sweep(file, sample, too_short);

    File fresh;
    sweep(fresh,
          version == 1 ? Sample{NDCM_ND_PROVIDER_INIT, bytes_of(ndcm_nd_handle{1})}
                       : Sample{NDCM_IBAL_BIND, bytes_of(version)},
          too_short);
    const Buffer address = bytes_of(ndcm_address_query{test_address()});
    const Buffer handle = bytes_of(ndcm_handle_query{world.client->qp});
    for (const Sample& own : {Sample{NDCM_QUERY_ADDRESS, address, 112},
                              {NDCM_QUERY_ROUTE, address, 28},
                              {NDCM_QUERY_QP, handle, 12},
                              {NDCM_QUERY_FAILURE, handle, 256}})
        sweep(file, own, NDCM_STATUS_BUFFER_TOO_SMALL);
    check_unchanged(world);
}

TEST_CASE("every wrong, stale or foreign handle is refused, and changes nothing", "[sweep]")
{
    const std::uint32_t version = GENERATE(from_range(versions));
    const auto stale = World{version}.handles;
    const World foreign{version};
    World world{version};

    const auto refuses = [&](const Sample& sample, const Sample::Field& field, std::uint64_t handle,
                             std::optional<Kind> given) {
        Buffer input = sample.input;
        put(input, field, handle);
        const Call call = world.client->file.call(sample.code, input, sample.output_size);
        CAPTURE(version, sample.code, field.offset, given.value_or(field.kind));
        if (sample.status_at) {
            REQUIRE(call.returned() == NDCM_STATUS_SUCCESS);
            REQUIRE(value_at<std::uint32_t>(call.output(), *sample.status_at) ==
                    ib_status_for_bad(field.kind));
        } else {
            REQUIRE(call.returned() == for_bad_handle(version, sample, field.kind, given));
            REQUIRE(is_untouched(call));
        }
    };
    for (const Sample& sample : world.samples) {
        const bool takes_any_cid = sample.code == NDCM_IBAL_DESTROY_CEP ||
                                   (version == 13 && sample.code == NDCM_IBAL13_CANCEL_CM);
        for (const Sample::Field& field : sample.fields) {
            for (const auto& [kind, handle] : world.handles) {
                const bool fits = kind == field.kind || (takes_any_cid && kind == Kind::listener);
                if (!fits) refuses(sample, field, handle, kind);
            }
            for (const std::uint64_t handle :
                 {std::uint64_t{}, UINT64_MAX, world.client->file.id, stale.at(field.kind),
                  foreign.handles.at(field.kind)})
                refuses(sample, field, handle, {});
            // The right slot in another generation.
            if (field.size == 8)
                refuses(sample, field, world.handles.at(field.kind) + (1ULL << 32U), {});
        }
    }
    check_unchanged(world);
}

TEST_CASE("a freed handle is stale at once, in its own file")
{
    World world{NDCM_ND_VERSION};
    auto& client = dynamic_cast<NdClient&>(*world.client);
    client.on(NDCM_ND_MR_FREE, client.mr).succeed();
    const std::uint64_t next = client.create(NDCM_ND_MR_CREATE, client.pd);
    CHECK(client.on(NDCM_ND_MR_FREE, client.mr).status() == NDCM_STATUS_INVALID_HANDLE);
    CHECK(client.on(NDCM_ND_MR_FREE, next).status() == NDCM_STATUS_SUCCESS);
}

} // namespace
} // namespace ndcm::tests
