#pragma once

#include <ioctl/objects/connector.hpp>
#include <ndi/listener.hpp>

namespace ndcm::ioctl {

/// Holds a port from its bind on, and hands the requests that come after its listen to connectors.
class Listener : public Object {
public:
    static constexpr const char* noun = "listener";

    /// Without an adapter, it may bind any address, or all.
    Listener(Engine& engine, Connector::Quirks quirks, std::shared_ptr<Adapter> adapter = {});

    /// Port 0 picks one from 49152 to 65535.
    void bind(const ndi::Address& address);
    void listen();
    [[nodiscard]] ndi::Address address() const;

    /// Gives the next request to `connector`. Requests and calls both wait in order.
    void get_request(Connector& connector, Call& call);

    void cancel() override { end_waits(NDCM_STATUS_CANCELLED); }
    void close() override;

private:
    void serve();
    void end_waits(ndcm_status status);
    void on_request(ndi::error_code error, ndi::Connector request);

    Engine& engine_;
    std::shared_ptr<Adapter> adapter_;
    ndi::Options options_;
    std::optional<ndi::Listener> port_;
    bool is_counted_ = false; // By the Engine.
    bool listening_ = false;
    bool fetching_ = false;
    std::optional<ndi::Connector> fetched_; // Its call was cancelled meanwhile.
    IntrusiveList<Connector> waiting_;
};

} // namespace ndcm::ioctl
