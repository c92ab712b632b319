// ndcm's side of `rdmacm_peer listen --atomics N`: it makes the same atomics on the peer's word,
// and serves the peer's on its own. It prints lines of JSON, and disconnects on SIGINT.
#include <ndi/connector.hpp>
#include <ndi/context.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/endian/conversion.hpp>

#include <iostream>

namespace {

namespace asio = boost::asio;
namespace ndi = ndcm::ndi;
using boost::endian::big_to_native;
using boost::endian::native_to_big;

/// Private data, in network order.
struct Place {
    std::uint64_t address = 0;
    std::uint64_t key = 0;
};

/// Adds 3 so many times. Then tries to swap 1 for 2, and swaps the sum for its complement.
asio::awaitable<void> run_atomics(ndi::Connector& connector, std::uint64_t adds)
{
    const Place place = connector.peer_data_and_depths().data.as<Place>().value();
    const ndi::RemoteAddress word{big_to_native(place.address),
                                  static_cast<ndi::RemoteKey>(big_to_native(place.key))};
    std::vector requests(adds, ndi::WorkRequest::fetch_add(0, word, 3));
    requests.push_back(ndi::WorkRequest::compare_swap(0, word, 1, 2));
    requests.push_back(ndi::WorkRequest::compare_swap(0, word, 3 * adds, ~(3 * adds)));

    ndi::QueuePair qp = connector.queue_pair();
    ndi::CompletionQueue completions = qp.completions();
    std::string originals;
    for (std::size_t posted = 0, done = 0; done < requests.size();) {
        posted += qp.post(std::span{requests}.subspan(posted)).count;
        co_await completions.async_wait();
        for (; const std::optional<ndi::Completion> completion = completions.poll(); ++done) {
            if (completion->status != ndi::Status::success) throw ndi::Error{connector.failure()};
            originals += (done == 0 ? "" : ",") + std::to_string(completion->original);
        }
    }
    std::cout << R"({"event":"atomics","originals":[)" << originals << "]}\n";
}

asio::awaitable<void> run(std::string address, std::uint64_t adds, ndi::Faults faults)
{
    const ndi::Executor executor = co_await asio::this_coro::executor;
    asio::signal_set interrupts{executor, SIGINT};
    const ndi::Address peer = ndi::Address::parse(address);
    const ndi::Adapter adapter = ndi::Adapter::reaching(executor, peer);
    std::array<std::uint64_t, 1> word{};
    const ndi::MemoryRegion region{ndi::ProtectionDomain::default_of(adapter), word,
                                   ndi::Access::remote_atomic};
    const auto key = static_cast<std::uint64_t>(region.remote().key);
    const ndi::Offer offer{.data =
                               Place{native_to_big(region.remote().address), native_to_big(key)}};
    ndi::Connector connector{executor};
    co_await connector.async_connect(peer, offer);

    // Not for the handshake, since Linux takes seconds to repeat a message.
    ndi::set_faults(executor, faults);
    co_await run_atomics(connector, adds);
    co_await interrupts.async_wait(asio::use_awaitable);
    ndi::set_faults(executor, {});
    co_await connector.async_disconnect();

    const ndi::Counters counters = adapter.counters();
    std::cout << R"({"event":"word","value":)" << word[0] << R"(,"retries":)"
              << counters.data_retries << R"(,"duplicates":)" << counters.data_duplicates << "}\n";
}

} // namespace

int main(int argc, char** argv)
try {
    const std::vector<std::string> args{argv, argv + argc};
    if (args.size() != 4) throw std::invalid_argument{"usage: atomics_client ADDR:PORT N FAULTS"};
    std::cout << std::unitbuf;
    asio::io_context io;
    asio::co_spawn(io, run(args[1], std::stoull(args[2]), ndi::Faults::parse(args[3])),
                   [](const std::exception_ptr& thrown) {
                       if (thrown) std::rethrow_exception(thrown);
                   });
    io.run();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
