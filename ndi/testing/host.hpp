#pragma once

#include <cep/types.hpp>
#include <ndi/address.hpp>

#include <boost/asio/any_io_executor.hpp>

// Boost 1.81's awaitable.hpp needs <utility>, and does not include it.
#include <functional>
#include <utility>

#include <boost/asio/awaitable.hpp>

namespace ndcm::ndi::testing {

namespace detail {
struct HostState;
} // namespace detail

/// What a simulated host is like.
struct HostConfig {
    /// Besides loopback. By default one of its own, from 10.0.0.1 up. Each reaches all others.
    std::vector<Address> addresses{};
    cep::Mtu mtu = cep::Mtu::b4096; ///< Of its routes.
};

/// One machine of a Network, with one process. The Network owns it.
///
/// When the process ends, its pending handlers and coroutines are destroyed, and its peers hear
/// nothing of that. An object that the test still holds from it can only be destroyed.
class Host {
public:
    /// A coroutine that is started with the process.
    using Program = std::function<boost::asio::awaitable<void>()>;

    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;

    /// The name by which every host finds its addresses, as in "server:7471".
    [[nodiscard]] const std::string& name() const;

    /// Its first address, with `port`.
    [[nodiscard]] Address address(std::uint16_t port = 0) const;

    /// An executor of the present process. Each `thread` number has an execution context of its
    /// own. The Network runs them in turn, in an order that its seed decides.
    /// @throws Error with Errc::wrong_state if the host is down.
    [[nodiscard]] boost::asio::any_io_executor executor(std::size_t thread = 0);

    /// Spawns `program` on executor(), now if the host is up, and again at each restart(). An
    /// exception that leaves it is thrown from the Network's run.
    void start(Program program);

    /// Cuts the power: the process ends, and the host answers nothing.
    void crash();

    /// Ends the process, as SIGKILL does. The host answers its packets with ICMP errors.
    void kill();

    /// Starts a new process with the programs of start(). One that is running is killed first.
    void restart();

    /// Stops the process, as SIGSTOP does. Its packets wait in its sockets.
    void pause();

    /// Lets it go on.
    void resume();

    /// Whether it has a process, paused or not.
    [[nodiscard]] bool is_up() const;

private:
    friend class Network;
    friend detail::HostState;
    explicit Host(detail::HostState& state) : state_{state} {}
    ~Host() = default;

    detail::HostState& state_;
};

} // namespace ndcm::ndi::testing
