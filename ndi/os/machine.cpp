#include <ndi/os/machine.hpp>

#include <ndi/os/errors.hpp>

#include <sys/random.h>

namespace ndcm::ndi::os {
namespace {

class Linux final : public Machine {
public:
    [[nodiscard]] bool is_simulated() const override { return false; }
    [[nodiscard]] cep::Time now() const override { return os::now(); }

    [[nodiscard]] std::chrono::microseconds wall_clock() const override
    {
        return std::chrono::floor<std::chrono::microseconds>(
            std::chrono::system_clock::now().time_since_epoch());
    }

    void draw_random(std::span<std::uint64_t> numbers) override
    {
        // Up to 256 bytes come whole and uninterrupted.
        if (getrandom(numbers.data(), numbers.size_bytes(), 0) < 0)
            fail_with_errno("get random bytes");
    }

    [[nodiscard]] std::uint64_t remote_address_of(cep::Bytes memory) override
    {
        return reinterpret_cast<std::uintptr_t>(memory.data());
    }

    [[nodiscard]] std::vector<Interface> interfaces() const override { return os::interfaces(); }
    [[nodiscard]] cep::Mtu mtu_of(const std::string& interface) const override
    {
        return os::mtu_of(interface);
    }
    [[nodiscard]] bool is_running(const std::string& interface) const override
    {
        return os::is_running(interface);
    }
    [[nodiscard]] bool has_ipv6() const override { return os::has_ipv6(); }

    [[nodiscard]] Route route_to(const Address& peer,
                                 const std::optional<Address>& source) const override
    {
        return os::route_to(peer, source);
    }

    [[nodiscard]] std::vector<Address> look_up(const std::string& host) const override
    {
        return os::look_up(host);
    }

    void check_local(const Address& address) const override
    {
        if (is_group(address)) throw Error{not_local(address)}; // Linux would bind to it.
        bind_socket(udp_socket(address), address);
    }

    [[nodiscard]] std::shared_ptr<UdpSocket> open_udp(Poller& poller, const Address& address,
                                                      UdpSocket::Receiver& receiver) override
    {
        return open_kernel_socket(poller, address, receiver);
    }
};

constinit thread_local const Machine* running_machine = nullptr;

} // namespace

std::shared_ptr<Machine> Machine::real()
{
    return {std::shared_ptr<Machine>{}, &no_destructor<Linux>()}; // This pointer owns nothing.
}

const Machine& Machine::current()
{
    return running_machine != nullptr ? *running_machine : no_destructor<Linux>();
}

Machine::Scope::Scope(const Machine& machine) : outer_{std::exchange(running_machine, &machine)} {}

Machine::Scope::~Scope()
{
    running_machine = outer_;
}

std::string Machine::interface_of(const Address& address) const
{
    for (const Interface& interface : interfaces()) {
        const bool both_loopback = interface.address.ip.is_loopback() && address.ip.is_loopback();
        if (both_loopback || interface.address == address.with_port(0)) return interface.name;
    }
    return {};
}

std::uint64_t Random::operator()()
{
    if (left_ == 0 || forks_ != fork_count()) {
        machine_.draw_random(batch_);
        left_ = batch_.size();
        forks_ = fork_count();
    }
    return batch_[--left_];
}

} // namespace ndcm::ndi::os
