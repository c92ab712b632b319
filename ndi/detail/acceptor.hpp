#pragma once

#include <ndi/connector.hpp>
#include <ndi/detail/fabric.hpp>
#include <ndi/detail/operation.hpp>

#include <deque>

namespace ndcm::ndi::detail {

/// What is behind a Listener: it pairs the calls that pend with the requests of its Ports.
class Acceptor : Pinned {
public:
    using RefusalHandler = std::function<void(const Refusal&)>;

    Acceptor(Runtime& runtime, Executor executor, const Address& address, const Options& options);

    [[nodiscard]] Runtime& runtime() const { return runtime_; }
    [[nodiscard]] const Executor& executor() const { return executor_; }
    [[nodiscard]] const Address& address() const { return address_; }
    [[nodiscard]] Fabric fabric() const { return options_.fabric; }

    void get_request(const Pending<Connector>& done);
    /// Returns the earlier one, to be dropped without the lock: it may own anything.
    [[nodiscard]] std::shared_ptr<void> on_refusal(RefusalHandler handler);
    void fail_pending(error_code error);
    void end(error_code error);

private:
    void listen(Fabric fabric, const Address& address);
    void listen_with_loopback(const Address& wildcard);
    void report(Refusal refusal) const;
    void serve();
    bool serve_from(Port& port);

    Runtime& runtime_;
    Executor executor_;
    Options options_;
    Address address_;
    std::vector<std::unique_ptr<Port>> ports_;
    std::optional<Hold> hold_;
    std::deque<Pending<Connector>> pending_;
    std::shared_ptr<RefusalHandler> on_refusal_;
    std::shared_ptr<void> reports_ = std::make_shared<char>(); // Shared by each that is posted.
    error_code ending_;
};

} // namespace ndcm::ndi::detail
