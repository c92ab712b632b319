#include "data_bench.hpp"

#include <random>

namespace ndcm::tests {

Data pattern(std::size_t size, std::uint64_t seed)
{
    // A prime, so that no packet looks like another.
    constexpr std::size_t period = 8191;
    std::minstd_rand random{static_cast<std::uint32_t>(seed)};
    Data data(size);
    std::generate_n(data.begin(), std::min(size, period),
                    [&] { return static_cast<std::byte>(random() >> 8U); });
    for (std::size_t at = period; at < size; at += period)
        std::memcpy(&data[at], data.data(), std::min(period, size - at));
    return data;
}

void DataBench::connect(Depths depths)
{
    client.attach(a);
    send_request({depths});
    server.attach(b);
    send_reply();
    complete();
}

Completion DataBench::next(CompletionQueue queue)
{
    std::optional<Completion> completion;
    run_until([&] {
        // Polling alone moves the data. Only the handshake needs the context.
        for (int i = 0; i < 100 && !completion; ++i) completion = queue.poll();
        return completion.has_value();
    });
    return *completion;
}

Completion DataBench::succeeds(const QueuePair& qp, std::uint64_t context, Opcode opcode)
{
    const Completion completion = next(qp);
    REQUIRE(error_code{completion.status} == error_code{});
    REQUIRE(completion.context == context);
    REQUIRE(completion.opcode == opcode);
    return completion;
}

void DataBench::check_refused(Status status)
{
    const Completion completion = next(a);
    // Without acknowledgements a write has succeeded already, and a read just never ends.
    if (can.acknowledged) CHECK(error_code{completion.status} == status);
    if (completion.opcode == Opcode::read) CHECK(completion.status != Status::success);
    await_end();
}

void DataBench::await_end()
{
    run_until([&] { return !client.is_connected() && !server.is_connected(); });
    await([&](auto done) { client.async_wait_disconnect(done); });
    await([&](auto done) { server.async_wait_disconnect(done); });
}

} // namespace ndcm::tests
