// ndcm bench. A client says in its request what it will measure, so one server serves them all.
#pragma once

#include <cli/bench/stopwatch.hpp>
#include <cli/session.hpp>

#include <boost/endian/buffers.hpp>

namespace ndcm::cli {

/// A request's private data, as long as it may be.
struct BenchRequest {
    std::array<char, 12> title{"ndcm bench"};
    boost::endian::big_uint32_buf_t bench{0};
    boost::endian::big_uint32_buf_t size{0}; // For `connect`, the QP's depth or 0.
    std::array<std::byte, 36> unused{};
};

/// And a reply's. For `bandwidth` it names the server's memory.
struct BenchReply {
    std::array<char, 12> title{"ndcm bench"};
    boost::endian::big_uint64_buf_t address{0};
    boost::endian::big_uint32_buf_t key{0};
    std::array<std::byte, 172> unused{};
};

[[noreturn]] inline void fail_bench(const std::string& why,
                                    ndi::error_code code = ndi::Status::bad_response)
{
    throw ndi::Error{{.code = code, .phase = ndi::Phase::connected, .message = why}};
}

/// The peer's private data as a `Message`. Throws if it is none.
template <class Message>
Message message_from(const ndi::Connector& connector)
{
    const cep::PrivateData data = connector.peer_data_and_depths().data;
    Message message;
    if (data.bytes().size() < sizeof message || data.text() != message.title.data())
        fail_bench(connector.peer_address().to_string() + " is not `ndcm bench`");
    std::memcpy(&message, data.bytes().data(), sizeof message);
    return message;
}

/// Makes the QPs of --depth on one adapter. They share a completion queue, as cmtime's do.
class SizedQps {
public:
    explicit SizedQps(ndi::Adapter adapter) : adapter_{std::move(adapter)}
    {
        // Nothing is posted, but each QP reserves an entry.
        if (adapter_.info().can.resizable_completions) completions_.emplace(adapter_, 1);
    }

    /// Gives `connector` a QP for `depth` requests each way, of one buffer each.
    void attach(ndi::Connector& connector, std::size_t depth) const
    {
        connector.attach(ndi::QueuePair{adapter_,
                                        {.completions = completions_,
                                         .send_depth = depth,
                                         .receive_depth = depth,
                                         .max_buffers = 1,
                                         .max_inline = 0}});
    }

private:
    ndi::Adapter adapter_;
    std::optional<ndi::CompletionQueue> completions_;
};

Measurement bench_core(Session& session);
Task<Measurement> bench_connect(Session& session, ndi::Address server);
Task<Measurement> bench_latency(Session& session, ndi::Address server);
Task<Measurement> bench_bandwidth(Session& session, ndi::Address server);

/// Each accepts the request, and serves it until the client goes.
Task<> serve_latency(Session& session, ndi::Connector& connector, std::size_t size);
Task<> serve_bandwidth(Session& session, ndi::Connector& connector, std::size_t size);

} // namespace ndcm::cli
