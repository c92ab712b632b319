// Writes through ndi, on the null device.
#include "work.hpp"

#include <ndi/connector.hpp>
#include <ndi/memory.hpp>

#include <boost/asio/io_context.hpp>
#include <sched.h>

#include <chrono>
#include <cstdio>
#include <thread>

namespace ndcm::bench {
namespace {

/// A connected QP with the default sizes and its own completion queue.
class Writer {
public:
    explicit Writer(boost::asio::io_context& io)
        : connector_{io.get_executor(), {.fabric = ndi::Fabric::rdmacm}},
          qp_{connect(io)},
          region_{qp_.domain(), memory_, ndi::Access::local_write}
    {}

    void write(std::size_t count)
    {
        for (std::uint64_t context = 0; context < count; ++context) {
            expect(!qp_.post_write(context, source_, target));
            await(context);
        }
    }

    void write_lists(std::size_t count)
    {
        for (std::size_t posted = 0; posted < count; posted += list_.size()) {
            expect(qp_.post(list_).count == list_.size());
            await(list_.size());
        }
    }

private:
    static constexpr ndi::RemoteAddress target{0x1000, ndi::RemoteKey{7}};

    ndi::QueuePair connect(boost::asio::io_context& io)
    {
        connector_.async_connect("127.0.0.1:7471", {}, [](ndi::error_code e) { expect(!e); });
        while (!connector_.is_connected()) io.run_one();
        return connector_.queue_pair();
    }

    [[nodiscard]] std::vector<ndi::WorkRequest> make_list() const
    {
        constexpr std::uint64_t size = 16;
        std::vector<ndi::WorkRequest> list;
        for (std::uint64_t number = 1; number <= size; ++number)
            list.push_back(
                ndi::WorkRequest::write(number, source_, target, {.silent = number != size}));
        return list;
    }

    void await(std::uint64_t context)
    {
        expect(queue_.poll({&done_, 1}) == 1 && done_.status == ndi::Status::success &&
               done_.context == context);
    }

    ndi::Connector connector_;
    ndi::QueuePair qp_;
    ndi::CompletionQueue queue_ = qp_.completions();
    std::array<std::byte, 64> memory_{};
    ndi::MemoryRegion region_;
    ndi::ConstBuffer source_{memory_, region_.key()};
    std::vector<ndi::WorkRequest> list_ = make_list();
    ndi::Completion done_;
};

/// The one with that `index` among those allowed. A scheduler may leave two new threads on one
/// processor for longer than this runs.
void keep_to_processor(std::size_t index)
{
    cpu_set_t set;
    expect(sched_getaffinity(0, sizeof set, &set) == 0);
    std::size_t seen = 0;
    for (std::size_t number = 0; number < CPU_SETSIZE; ++number) {
        if (CPU_ISSET(number, &set) && seen++ != index) CPU_CLR(number, &set);
    }
    expect(sched_setaffinity(0, sizeof set, &set) == 0);
}

void write_on_threads(std::size_t threads, std::size_t count)
{
    boost::asio::io_context io;
    std::vector<std::unique_ptr<Writer>> writers(threads);
    for (auto& writer : writers) writer = std::make_unique<Writer>(io);
    std::jthread{[] {}}.join(); // A process that has had no thread locks more cheaply.

    const auto start = std::chrono::steady_clock::now();
    {
        std::vector<std::jthread> running;
        running.reserve(threads);
        for (std::size_t index = 0; index < threads; ++index) {
            running.emplace_back([&, index] {
                keep_to_processor(index);
                writers[index]->write(count);
            });
        }
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::printf("%f\n", static_cast<double>(threads * count) / time.count());
}

} // namespace

void write_by_ndi(std::size_t count)
{
    boost::asio::io_context io;
    Writer writer{io};
    std::jthread{[] {}}.join(); // As above. The C interface and ND always have one.
    warm_and_count([&] { writer.write(count); });
}

void write_lists(std::size_t count)
{
    boost::asio::io_context io;
    Writer writer{io};
    warm_and_count([&] { writer.write_lists(count); });
}

void write_on_one_thread(std::size_t count)
{
    write_on_threads(1, count);
}

void write_on_two_threads(std::size_t count)
{
    write_on_threads(2, count);
}

} // namespace ndcm::bench
