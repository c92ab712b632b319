#include <ndi/os/udp_socket.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/os/network.hpp>

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/udp.h>

// After the C library's headers, which it relies on.
#include <linux/errqueue.h>

#include <cstring>

namespace ndcm::ndi::os {
namespace {

/// So many at a time, so that a flood does not starve the rest of the executor.
constexpr int batch_size = 64;
/// So many packets may wait for their answer, which is under half a window.
constexpr int answer_after = 8;
/// The system cuts this to net.core.rmem_max.
constexpr int wanted_buffer = 4 << 20;

void set_option(const Descriptor& fd, int level, int name, int value)
{
    if (setsockopt(fd.get(), level, name, &value, sizeof value) != 0)
        fail_with_errno("set up a UDP socket");
}

Descriptor open_socket(const Address& address)
{
    Descriptor fd = udp_socket(address);
    set_option(fd, SOL_SOCKET, SO_RCVBUF, wanted_buffer);
    set_option(fd, SOL_SOCKET, SO_SNDBUF, wanted_buffer);
    // An IPv6 socket needs these too, for the IPv4 that it carries.
    set_option(fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO); // The ICRC needs the id to be 0.
    set_option(fd, SOL_IP, IP_RECVERR, 1);
    set_option(fd, SOL_IP, IP_RECVTOS, 1);
    // A GSO batch then arrives in one read. A kernel without GRO hands its packets over singly.
    const int joined = 1;
    setsockopt(fd.get(), SOL_UDP, UDP_GRO, &joined, sizeof joined);
    if (address.ip.is_v4()) {
        set_option(fd, SOL_IP, IP_PKTINFO, address.ip.is_wildcard() ? 1 : 0);
    } else {
        set_option(fd, SOL_IPV6, IPV6_V6ONLY, address.scope == Address::ipv6_only ? 1 : 0);
        set_option(fd, SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO);
        set_option(fd, SOL_IPV6, IPV6_RECVERR, 1);
        set_option(fd, SOL_IPV6, IPV6_RECVTCLASS, 1);
        set_option(fd, SOL_IPV6, IPV6_RECVPKTINFO, 1);
        set_option(fd, SOL_UDP, UDP_NO_CHECK6_RX, 1); // RoCE peers send no UDP checksum.
    }
    bind_socket(fd, address);
    return fd;
}

/// A msghdr, with room for its address and its control messages.
class MessageHeader : Pinned {
public:
    explicit MessageHeader(cep::Bytes bytes)
        : data_{const_cast<std::byte*>(bytes.data()), bytes.size()}
    {
        peer_.ss_family = AF_UNSPEC;
    }

    msghdr* for_sending(const Address& peer)
    {
        peer_ = peer.to_sockaddr();
        header_.msg_controllen = 0;
        return &header_;
    }

    /// After for_sending().
    void send_from(const cep::Address& local, std::uint8_t traffic_class)
    {
        if (local.ip.is_v4()) {
            in_pktinfo info{};
            std::memcpy(&info.ipi_spec_dst, local.ip.on_wire().data(), sizeof info.ipi_spec_dst);
            add(SOL_IP, IP_PKTINFO, info);
            add(SOL_IP, IP_TOS, int{traffic_class});
        } else {
            in6_pktinfo info{.ipi6_ifindex = local.scope};
            std::memcpy(&info.ipi6_addr, local.ip.bytes.data(), sizeof info.ipi6_addr);
            add(SOL_IPV6, IPV6_PKTINFO, info);
            add(SOL_IPV6, IPV6_TCLASS, int{traffic_class});
        }
    }

    /// After for_sending().
    void cut_every(std::size_t size)
    {
        add(SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(size));
    }

    msghdr& for_receiving() { return header_; }

    /// For a call that was given a copy of that.
    void on_received(const msghdr& copy) { header_ = copy; }

    [[nodiscard]] bool was_cut() const { return (header_.msg_flags & MSG_TRUNC) != 0; }

    [[nodiscard]] Address peer() const
    {
        return Address::from_sockaddr(reinterpret_cast<const sockaddr&>(peer_)).value_or(Address{});
    }

    /// What the control messages say of a datagram.
    struct Arrival {
        cep::Address local;
        std::uint8_t traffic_class = 0;
        std::size_t segment = SIZE_MAX; // The size of the datagrams that were joined into it.
        int error = 0;
    };

    /// For a socket that is bound to `address`.
    [[nodiscard]] Arrival arrival(const cep::Address& address)
    {
        Arrival found{address};
        for (cmsghdr* entry = CMSG_FIRSTHDR(&header_); entry != nullptr;
             entry = CMSG_NXTHDR(&header_, entry))
            read(*entry, found);
        return found;
    }

private:
    template <class T>
    void add(int level, int type, const T& value)
    {
        auto* entry = reinterpret_cast<cmsghdr*>(&control_[header_.msg_controllen]);
        std::memset(entry, 0, CMSG_SPACE(sizeof value));
        entry->cmsg_len = CMSG_LEN(sizeof value);
        entry->cmsg_level = level;
        entry->cmsg_type = type;
        std::memcpy(CMSG_DATA(entry), &value, sizeof value);
        header_.msg_controllen += CMSG_SPACE(sizeof value);
    }

    template <class T>
    static T value_in(const cmsghdr& entry)
    {
        T value{};
        std::memcpy(&value, CMSG_DATA(&entry), sizeof value);
        return value;
    }

    static void read(const cmsghdr& entry, Arrival& arrival)
    {
        const auto is = [&](int level, int type) {
            return entry.cmsg_level == level && entry.cmsg_type == type;
        };
        cep::IpAddress& ip = arrival.local.ip;
        if (is(SOL_IP, IP_TOS)) {
            arrival.traffic_class = value_in<std::uint8_t>(entry);
        } else if (is(SOL_IPV6, IPV6_TCLASS)) {
            arrival.traffic_class = static_cast<std::uint8_t>(value_in<int>(entry));
        } else if (is(SOL_UDP, UDP_GRO)) {
            arrival.segment = static_cast<std::size_t>(value_in<int>(entry));
        } else if (is(SOL_IP, IP_PKTINFO)) {
            const in_addr v4 = value_in<in_pktinfo>(entry).ipi_addr;
            std::memcpy(&ip.bytes[12], &v4, sizeof v4);
        } else if (is(SOL_IPV6, IPV6_PKTINFO)) {
            const auto v6 = value_in<in6_pktinfo>(entry);
            std::memcpy(ip.bytes.data(), &v6.ipi6_addr, sizeof v6.ipi6_addr);
            if (ip.is_link_local()) arrival.local.scope = v6.ipi6_ifindex;
        } else if (is(SOL_IP, IP_RECVERR) || is(SOL_IPV6, IPV6_RECVERR)) {
            arrival.error = static_cast<int>(value_in<sock_extended_err>(entry).ee_errno);
        }
    }

    iovec data_;
    sockaddr_storage peer_; // These two are written before they are read.
    alignas(cmsghdr) std::array<std::byte, 192> control_;
    msghdr header_{.msg_name = &peer_,
                   .msg_namelen = sizeof(sockaddr_in6),
                   .msg_iov = &data_,
                   .msg_iovlen = 1,
                   .msg_control = control_.data(),
                   .msg_controllen = control_.size()};
};

std::size_t receive_buffer_size(const Descriptor& fd)
{
    unsigned room = 0;
    socklen_t size = sizeof room;
    return getsockopt(fd.get(), SOL_SOCKET, SO_RCVBUF, &room, &size) == 0 ? room : 0;
}

bool is_congestion(int error)
{
    return error == EAGAIN || error == ENOBUFS || error == ENOMEM || error == EINTR;
}

class KernelSocket final : public UdpSocket {
public:
    KernelSocket(Poller& poller, const Address& address, Receiver& receiver);

    [[nodiscard]] const Address& address() const override { return address_; }
    [[nodiscard]] std::size_t buffer_size() const override { return buffer_size_; }
    bool try_own() override;

private:
    struct Undelivered {
        cep::Address remote;
        std::vector<std::byte> quoted;
        int error = 0;
    };

    /// The most that the kernel joins into one read (GRO).
    using Buffer = std::array<std::byte, 65'536>;

    bool transmit(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class,
                  std::size_t segment) override;
    void enable_receiving(bool enabled) override;
    void on_ready();
    int receive();
    int hand_over(MessageHeader& header, cep::Bytes bytes);
    void collect_errors();
    void keep(const cep::Address& remote, cep::Bytes quoted, int error) noexcept;
    void report_errors();

    Receiver& receiver_;
    Descriptor fd_;
    Address address_;
    std::size_t buffer_size_;
    std::array<std::unique_ptr<Buffer>, 2> buffers_{std::make_unique_for_overwrite<Buffer>(),
                                                    std::make_unique_for_overwrite<Buffer>()};
    Mutex errors_mutex_{Rank::list};
    std::vector<Undelivered> undelivered_; // Under that.
    std::atomic<bool> has_undelivered_ = false;
    Watcher watcher_;
    Timer report_soon_;
};

KernelSocket::KernelSocket(Poller& poller, const Address& address, Receiver& receiver)
    : receiver_{receiver},
      fd_{open_socket(address)},
      address_{address.with_port(local_address(fd_).port)},
      buffer_size_{receive_buffer_size(fd_)},
      watcher_{poller, fd_.get(), [this] { on_ready(); }, [this] { receive(); }},
      report_soon_{poller, [this] { receive(); }}
{}

bool KernelSocket::transmit(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class,
                            std::size_t segment)
{
    MessageHeader header{bytes};
    const msghdr* message = header.for_sending(path.remote);
    // A wildcard socket must be told its source, which the ICRC covers.
    if (address_.ip.is_wildcard() || traffic_class != 0)
        header.send_from(path.local, traffic_class);
    if (bytes.size() > segment) header.cut_every(segment);
    // An ICMP error for any earlier datagram fails this one instead, and unsent.
    int error = 0;
    for (int tries = 0; tries < 4; ++tries) {
        if (sendmsg(fd_.get(), message, 0) >= 0 || is_congestion(errno)) return true;
        error = errno;
        collect_errors();
    }
    if (bytes.size() > segment) { // This kernel or route has no GSO.
        for (std::size_t at = 0; at < bytes.size(); at += segment)
            send(path, bytes.subspan(at, std::min(segment, bytes.size() - at)), traffic_class);
        return true;
    }
    // The firewall's EPERM is a drop like any other, and a refusal is always another datagram's.
    if (error != EPERM && error != ECONNREFUSED) keep(path.remote, bytes, error);
    return error != EMSGSIZE;
}

void KernelSocket::enable_receiving(bool enabled)
{
    watcher_.enable(enabled);
    if (!enabled) report_soon_.stop();
}

bool KernelSocket::try_own()
{
    // A child does not inherit a record lock.
    const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fd_.get(), F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

void KernelSocket::on_ready()
{
    const auto keep_alive = shared_from_this();
    if (receive() != 0) return;
    collect_errors(); // With no datagram, an error woke us.
    report_errors();
}

/// Hands a batch of what has arrived to the Receiver, and returns how many datagrams.
int KernelSocket::receive()
{
    const auto keep_alive = shared_from_this();
    int received = 0;
    int unanswered = 0;
    for (int round = 0; round < batch_size && received < batch_size; ++round) {
        // Asking for two tells, in the same call, that there is no more after one.
        std::array<MessageHeader, 2> headers{MessageHeader{*buffers_[0]},
                                             MessageHeader{*buffers_[1]}};
        std::array<mmsghdr, 2> messages{
            {{headers[0].for_receiving()}, {headers[1].for_receiving()}}};
        const int count = recvmmsg(fd_.get(), messages.data(), messages.size(), 0, nullptr);
        if (count < 0 && errno == EAGAIN) break;
        if (count < 0) collect_errors();

        for (std::size_t i = 0; std::cmp_less(i, count); ++i) {
            headers[i].on_received(messages[i].msg_hdr);
            const int datagrams =
                hand_over(headers[i], cep::Bytes{*buffers_[i]}.first(messages[i].msg_len));
            received += datagrams;
            unanswered += datagrams;
            if (unanswered < answer_after) continue;
            receiver_.on_batch_end();
            unanswered = 0;
        }
        if (count == 1) break;
    }
    if (unanswered != 0) receiver_.on_batch_end();
    // Errors come last, since a peer's last datagrams come before the news that it has gone.
    if (has_undelivered_) received < batch_size ? report_errors() : report_soon_.set(now());
    return received;
}

/// Gives the Receiver the datagrams of one read, and returns how many.
int KernelSocket::hand_over(MessageHeader& header, cep::Bytes bytes)
{
    if (header.was_cut()) return 0;
    const auto [local, traffic_class, segment, unused] = header.arrival(address_);
    const cep::Path path{local, header.peer()};
    int count = 0;
    do {
        const cep::Bytes datagram = bytes.first(std::min(segment, bytes.size()));
        bytes = bytes.subspan(datagram.size());
        receiver_.on_datagram(path, datagram, traffic_class);
        ++count;
    } while (!bytes.empty());
    return count;
}

void KernelSocket::collect_errors()
{
    for (;;) {
        std::array<std::byte, 512> buffer{};
        MessageHeader header{buffer};
        const ssize_t size = recvmsg(fd_.get(), &header.for_receiving(), MSG_ERRQUEUE);
        if (size < 0) return;
        keep(header.peer(), cep::Bytes{buffer}.first(static_cast<std::size_t>(size)),
             header.arrival(address_).error);
    }
}

void KernelSocket::keep(const cep::Address& remote, cep::Bytes quoted, int error) noexcept
try {
    const std::lock_guard held{errors_mutex_};
    undelivered_.push_back({remote, {quoted.begin(), quoted.end()}, error});
    has_undelivered_ = true;
    report_soon_.set_at_latest(now());
} catch (const std::bad_alloc&) {
    release_reserve(); // The error is lost, as an ICMP message may be.
}

void KernelSocket::report_errors()
{
    std::unique_lock held{errors_mutex_};
    const std::vector<Undelivered> taken = std::exchange(undelivered_, {});
    has_undelivered_ = false;
    report_soon_.stop();
    held.unlock();
    for (const Undelivered& datagram : taken)
        receiver_.on_undelivered({address_, datagram.remote}, datagram.quoted, datagram.error);
}

} // namespace

std::shared_ptr<UdpSocket> open_kernel_socket(Poller& poller, const Address& address,
                                              UdpSocket::Receiver& receiver)
{
    return std::make_shared<KernelSocket>(poller, address, receiver);
}

} // namespace ndcm::ndi::os
