// compat/verbs/ is libibverbs and librdmacm for a program that is not ours: one preloaded library,
// which translates their calls to ndi's verbs/ and cm/ on the roce fabric. As in rdma-core, the
// rdma_ calls (cm/) use the ibv_ calls, and never the other way round.
#pragma once

#include <compat/verbs/qp_numbers.hpp>
#include <ndi/cm/runtime.hpp>
#include <ndi/roce/wire.hpp>

#include <map>

namespace boost::asio {
class io_context;
} // namespace boost::asio

namespace ndcm::compat::verbs {

/// The process's roce fabric, and the thread that runs it. It starts at the first call that needs
/// it, and opens no port by that. The child of a fork() gets a new one.
class Stack : ndi::Pinned {
public:
    /// Throws ndi::Error.
    static Stack& get();

    Stack();
    ~Stack();

    /// It is the context lock too.
    [[nodiscard]] ndi::cm::Runtime& runtime() const;

    /// The tunables, from the environment.
    [[nodiscard]] const ndi::Options& options() const;

    /// The device's address, on which its queues are made. It takes the context lock. Throws.
    [[nodiscard]] std::shared_ptr<ndi::verbs::SourceAddress> source();

    /// It needs the context lock.
    [[nodiscard]] QpNumbers& qp_numbers() { return *qp_numbers_; }

    /// The paths that the connection manager has found, by the peer's address and QP number. A move
    /// to RTR looks here first. It needs the context lock.
    std::multimap<std::pair<cep::IpAddress, cep::Qpn>, ndi::roce::AddressVector> routes;

    /// If it is set, it is called under the context lock when the process exits, before the thread
    /// ends. The connection manager tells its peers then, as the kernel would.
    std::function<void()> on_exit;

private:
    void start_capture();
    void start_thread();

    std::unique_ptr<boost::asio::io_context> unused_context_; // A Runtime is made on one.
    std::shared_ptr<ndi::cm::Runtime> runtime_;
    std::shared_ptr<ndi::verbs::SourceAddress> source_;
    std::optional<QpNumbers> qp_numbers_;
    std::optional<ndi::cm::BusyPollOption> busy_poll_;
};

} // namespace ndcm::compat::verbs
