#include <ndi/testing/detail/process.hpp>

#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/testing/detail/world.hpp>

#include <boost/asio/detail/reactor.hpp>

namespace ndcm::ndi::testing::detail {
namespace {

constexpr cep::IpAddress loopback_v4 = cep::IpAddress::v4(127, 0, 0, 1);
constexpr cep::IpAddress loopback_v6{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};

} // namespace

class Process::Socket final : public os::UdpSocket {
public:
    Socket(Process& process, os::Poller& poller, const Address& address, Receiver& receiver)
        : process_{process},
          address_{address},
          receiver_{receiver},
          call_{poller, [this] { deliver(); }},
          entry_{process.sockets_.emplace(address.port, this)}
    {}

    ~Socket() override { process_.sockets_.erase(entry_); }

    [[nodiscard]] const Address& address() const override { return address_; }
    [[nodiscard]] std::size_t buffer_size() const override { return 0; }

    void take(Datagram datagram)
    {
        constexpr std::size_t most_waiting = 16'384; // As while its process is paused.
        if (waiting_.size() < most_waiting) waiting_.push_back(std::move(datagram));
        call_.defer();
    }

private:
    bool transmit(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class,
                  std::size_t segment) override
    {
        while (!bytes.empty() && !process_.has_ended()) {
            const cep::Bytes one = bytes.first(std::min(segment, bytes.size()));
            process_.host_.world.links().send(process_.host_,
                                              {path, {one.begin(), one.end()}, traffic_class});
            bytes = bytes.subspan(one.size());
        }
        return true;
    }

    void deliver()
    {
        const auto keep_alive = shared_from_this();
        for (const auto& [path, bytes, traffic_class, was_refused] : std::exchange(waiting_, {})) {
            if (was_refused) {
                receiver_.on_batch_end();
                receiver_.on_undelivered({address_, path.remote}, bytes, ECONNREFUSED);
            } else {
                receiver_.on_datagram({path.remote, path.local}, bytes, traffic_class);
            }
        }
        receiver_.on_batch_end();
    }

    Process& process_;
    Address address_;
    Receiver& receiver_;
    std::vector<Datagram> waiting_;
    os::Timer call_;
    decltype(sockets_)::iterator entry_;
};

bool Process::has_ended() const
{
    return host_.process.get() != this;
}

bool Process::receive(Datagram& datagram)
{
    const cep::Address target = datagram.was_refused ? datagram.path.local : datagram.path.remote;
    for (auto [entry, end] = sockets_.equal_range(target.port); entry != end; ++entry) {
        if (!entry->second->address().covers(target)) continue;
        entry->second->take(std::move(datagram));
        return true;
    }
    return false;
}

cep::Time Process::now() const
{
    return host_.world.now();
}

std::chrono::microseconds Process::wall_clock() const
{
    return std::chrono::floor<std::chrono::microseconds>(host_.world.elapsed());
}

void Process::draw_random(std::span<std::uint64_t> numbers)
{
    std::ranges::generate(numbers, std::ref(random_));
}

std::uint64_t Process::remote_address_of(cep::Bytes memory)
{
    constexpr std::uint64_t page = 4096;
    const std::uint64_t start = next_remote_address_;
    next_remote_address_ += (memory.size() / page + 2) * page;
    return start + reinterpret_cast<std::uintptr_t>(memory.data()) % 8;
}

void Process::record(const TraceEvent& event)
{
    if (!has_ended()) host_.remark(event.rung.text);
}

std::vector<os::Interface> Process::interfaces() const
{
    std::vector<os::Interface> all{{{{loopback_v4}}, "lo", true}, {{{loopback_v6}}, "lo", true}};
    for (const Address& address : host_.config.addresses) all.push_back({address, "sim0", true});
    return all;
}

cep::Mtu Process::mtu_of(const std::string& interface) const
{
    return interface == "lo" ? cep::Mtu::b4096 : host_.config.mtu;
}

os::Route Process::route_to(const Address& peer, const std::optional<Address>& source) const
{
    os::check_destination(peer, source);
    if (source) check_local(source->with_port(0));
    for (const auto& [address, name, up] : interfaces()) {
        if (source && !peer.ip.is_loopback() && source->ip.is_loopback()) break;
        if (address.ip.is_v4() == peer.ip.is_v4() &&
            address.ip.is_loopback() == peer.ip.is_loopback())
            return {source.value_or(address).with_port(0), mtu_of(name)};
    }
    throw Error{os::unreachable(Phase::route, peer, ENETUNREACH)};
}

std::vector<Address> Process::look_up(const std::string& name) const
{
    if (lower_case(name) == "localhost") return {{{loopback_v6}}, {{loopback_v4}}};
    if (const HostState* found = host_.world.find_host(name)) return found->config.addresses;
    throw Error{failure(Errc::name_not_found, Phase::address,
                        "cannot find the host {}: the simulated network has none of that name",
                        quoted(name))};
}

void Process::check_local(const Address& address) const
{
    if (interface_of(address).empty()) throw Error{os::not_local(address)};
}

std::shared_ptr<os::UdpSocket> Process::open_udp(os::Poller& poller, const Address& address,
                                                 os::UdpSocket::Receiver& receiver)
{
    if (!address.ip.is_wildcard()) check_local(address.with_port(0));
    if (address.port != 0 && is_taken(address)) throw Error{os::port_in_use(address)};
    return std::make_shared<Socket>(
        *this, poller, address.port == 0 ? with_free_port(address) : address, receiver);
}

bool Process::is_taken(const Address& address) const
{
    const auto [first, end] = sockets_.equal_range(address.port);
    return std::any_of(first, end, [&](const auto& entry) {
        return entry.second->address().covers(address) || address.covers(entry.second->address());
    });
}

Address Process::with_free_port(const Address& address)
{
    constexpr std::uint64_t lowest = 32'768; // Linux's default range.
    constexpr std::uint64_t count = 28'232;
    const std::uint64_t first = random_() % count;
    for (std::uint64_t step = 0; step < count; ++step) {
        const Address tried =
            address.with_port(static_cast<std::uint16_t>(lowest + (first + step) % count));
        if (!is_taken(tried)) return tried;
    }
    throw Error{os::port_in_use(address)};
}

// Threads

Thread::Thread(std::shared_ptr<Process> process) : process_{std::move(process)}
{
    os::Reactor::simulate(io_, process_);
}

std::size_t Thread::run(cep::Time now, cep::Time& next)
{
    // So few that a handler which posts itself again does not keep the others waiting.
    constexpr std::size_t most_steps = 16;
    const auto can_run = [&] { return !process_->has_ended() && !process_->host().is_paused; };
    const os::Machine::Scope scope{*process_};

    std::size_t steps = 0;
    if (reactor_ == nullptr) reactor_ = os::Reactor::find(io_);
    if (reactor_ != nullptr && can_run()) {
        const cep::Time due = reactor_->next_due();
        next = std::min(next, due);
        if (due <= now) reactor_->try_poll();
        if (due <= now) ++steps;
    }
    while (steps < most_steps && can_run() && io_.poll_one() != 0) ++steps;
    return steps;
}

bool Thread::has_real_io()
{
    return boost::asio::has_service<boost::asio::detail::reactor>(io_);
}

void Thread::shut_down()
{
    const os::Machine::Scope scope{*process_};
    io_.shutdown();
}

} // namespace ndcm::ndi::testing::detail
