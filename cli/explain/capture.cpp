#include <cli/explain/capture.hpp>

#include <cep/big_endian.hpp>
#include <cep/describe.hpp>
#include <cli/shortage.hpp>

#include <fmt/format.h>
#include <pcap/pcap.h>

#include <sys/stat.h>
#include <unistd.h>

namespace ndcm::cli::explain {
namespace {

namespace framing = cep::framing;
using namespace std::chrono_literals;

/// A link header of a fixed size.
struct LinkHeader {
    int type;
    std::size_t size;
    std::optional<std::size_t> ether_type_at; // Without one, IP follows.
};

constexpr auto link_headers = std::to_array<LinkHeader>({{DLT_EN10MB, 14, 12},
                                                         {DLT_LINUX_SLL, 16, 14},
                                                         {DLT_LINUX_SLL2, 20, 0},
                                                         {DLT_RAW, 0, {}},
                                                         {DLT_IPV4, 0, {}},
                                                         {DLT_IPV6, 0, {}},
                                                         {DLT_NULL, 4, {}},
                                                         {DLT_LOOP, 4, {}}});

const LinkHeader* link_header(int type)
{
    const auto* found = std::ranges::find(link_headers, type, &LinkHeader::type);
    return found == link_headers.end() ? nullptr : found;
}

/// 0 if the field is cut off.
std::uint64_t field(cep::Bytes bytes, std::size_t offset, std::size_t size)
{
    std::uint64_t value = 0;
    if (offset + size <= bytes.size()) cep::big_endian::Reader{bytes}.number(offset, size, value);
    return value;
}

cep::Bytes after(cep::Bytes bytes, std::size_t offset)
{
    return bytes.subspan(std::min(offset, bytes.size()));
}

std::optional<Captured> plain(const std::optional<framing::Frame>& frame)
{
    return frame ? std::optional{Captured{.frame = *frame}} : std::nullopt;
}

/// An IP packet that is an ICMP error about a UDP datagram.
std::optional<Captured> read_icmp(cep::Bytes ip)
{
    const bool v4 = field(ip, 0, 1) >> 4U == 4;
    if (v4 ? field(ip, 9, 1) != 1 : field(ip, 6, 1) != 58) return std::nullopt;
    const cep::Bytes message = after(ip, v4 ? 4 * (field(ip, 0, 1) & 15U) : 40);
    const std::uint64_t type_and_code = field(message, 0, 2);

    std::optional<Icmp> icmp;
    if (type_and_code >> 8U == (v4 ? 3 : 1)) icmp = Icmp::unreachable;
    if (type_and_code == (v4 ? 0x0303 : 0x0104)) icmp = Icmp::port_unreachable;
    if (type_and_code == (v4 ? 0x0304 : 0x0200)) icmp = Icmp::too_big;
    const auto quoted = icmp ? framing::read_ip(after(message, 8)) : std::nullopt;
    return quoted ? std::optional{Captured{.frame = *quoted, .icmp = icmp}} : std::nullopt;
}

std::optional<Captured> read_link(const LinkHeader& header, cep::Bytes bytes)
{
    constexpr std::uint16_t ipv4 = 0x0800;
    constexpr std::uint16_t ipv6 = 0x86dd;
    const auto type = static_cast<std::uint16_t>(
        header.ether_type_at ? field(bytes, *header.ether_type_at, 2) : ipv4);
    const framing::Untagged inner = framing::skip_tags(type, after(bytes, header.size));
    if (const auto frame = framing::read_after_ether_type(inner.type, inner.rest))
        return plain(frame);
    return inner.type == ipv4 || inner.type == ipv6 ? read_icmp(inner.rest) : std::nullopt;
}

std::optional<Captured> read_erf(cep::Bytes bytes)
{
    constexpr std::uint64_t ethernet = 2;
    constexpr std::uint64_t infiniband = 21;
    constexpr std::uint64_t has_extension = 0x80;
    const std::uint64_t type = field(bytes, 8, 1);
    cep::Bytes rest = after(bytes, 16);
    for (std::uint64_t flags = type; (flags & has_extension) != 0; rest = after(rest, 8))
        flags = field(rest, 0, 1);

    if ((type & ~has_extension) == infiniband) return plain(framing::read_infiniband(rest));
    if ((type & ~has_extension) != ethernet) return std::nullopt;
    return read_link(*link_header(DLT_EN10MB), after(rest, 2));
}

ndi::Error unreadable(const std::string& message)
{
    return ndi::Error{
        {.code = make_error_code(boost::system::errc::bad_message), .message = message}};
}

pcap* open_capture(const std::string& path, const std::string& name)
{
    std::unique_ptr<FILE, int (*)(FILE*)> file{
        path == "-" ? fdopen(STDIN_FILENO, "r") : std::fopen(path.c_str(), "r"), std::fclose};
    struct stat status{};
    if (!file || fstat(fileno(file.get()), &status) != 0)
        throw ndi::Error{cannot("open " + name, errno)};
    if (S_ISDIR(status.st_mode)) throw ndi::Error{cannot("read " + name, EISDIR)};
    if (S_ISREG(status.st_mode) && status.st_size == 0) throw unreadable(name + " is empty");
    if (isatty(fileno(file.get())) != 0)
        throw unreadable(name + " is a terminal; pipe a capture in");

    std::array<char, PCAP_ERRBUF_SIZE> why{};
    pcap* const capture = pcap_fopen_offline_with_tstamp_precision(
        file.get(), PCAP_TSTAMP_PRECISION_NANO, why.data());
    if (capture == nullptr) {
        throw unreadable(fmt::format("{} is not a pcap or pcapng capture ({}); if it is compressed "
                                     "or in another format, convert it with `editcap -F pcap`",
                                     name, why.data()));
    }
    std::ignore = file.release(); // NOLINT(bugprone-unused-return-value): libpcap closes it now.
    return capture;
}

} // namespace

Capture::Capture(const std::string& path)
    : name_{path == "-" ? "the standard input" : cep::quote(cep::bytes_of(path))},
      file_{open_capture(path, name_), pcap_close},
      link_type_{pcap_datalink(file_.get())}
{
    if (link_header(link_type_) != nullptr || link_type_ == DLT_ERF || link_type_ == DLT_INFINIBAND)
        return;
    throw unreadable(fmt::format(
        "{} is a capture of {}, and not of Ethernet, Linux cooked, raw IP or InfiniBand", name_,
        pcap_datalink_val_to_description_or_dlt(link_type_)));
}

std::optional<Captured> Capture::next()
{
    pcap_pkthdr* header = nullptr;
    const u_char* data = nullptr;
    int result = 0;
    while ((result = pcap_next_ex(file_.get(), &header, &data)) == 1) {
        const auto bounded = [](std::int64_t n) {
            return std::clamp<std::int64_t>(n, 0, UINT32_MAX);
        };
        place_ = {place_.packet + 1,
                  bounded(header->ts.tv_sec) * 1s + bounded(header->ts.tv_usec) * 1ns};
        if (header->caplen < header->len)
            snap_length_ = std::min<std::size_t>(snap_length_.value_or(SIZE_MAX), header->caplen);

        const cep::Bytes bytes = std::as_bytes(std::span{data, header->caplen});
        std::optional<Captured> captured = read(bytes);
        if (!captured) continue;
        captured->place = place_;
        captured->is_copy = !captured->icmp && is_copy(bytes, *captured);
        return captured;
    }
    if (result == PCAP_ERROR) damage_ = pcap_geterr(file_.get());
    return std::nullopt;
}

std::optional<Captured> Capture::read(cep::Bytes bytes) const
{
    if (const LinkHeader* header = link_header(link_type_)) return read_link(*header, bytes);
    return link_type_ == DLT_ERF ? read_erf(bytes) : plain(framing::read_infiniband(bytes));
}

/// `tcpdump -i any` shows a packet once for each bridge, bond, VLAN or veth that it crosses, and a
/// mirror port may show it going in and out. Neither must pass for a retry.
bool Capture::is_copy(cep::Bytes bytes, const Captured& captured)
{
    const cep::Bytes packet = captured.frame.packet;
    const auto hash_of = [](cep::Bytes part) {
        return std::hash<std::string_view>{}(
            {reinterpret_cast<const char*>(part.data()), part.size()});
    };
    // With a short snap length, a VLAN tag leaves fewer bytes of the same packet.
    const bool is_whole = packet.size() == captured.frame.size;
    const std::size_t hash =
        hash_of(packet.first(std::min<std::size_t>(packet.size(), is_whole ? 64 : 12))) +
        3 * hash_of(std::as_bytes(std::span{captured.frame.route.destination.ip.bytes}));
    // Both cooked headers give the direction. Only the second names the interface.
    const std::uint64_t interface = link_type_ == DLT_LINUX_SLL    ? field(bytes, 0, 2)
                                    : link_type_ == DLT_LINUX_SLL2 ? field(bytes, 4, 7)
                                                                   : 0;
    Sighting& before = recent_[hash % recent_.size()];
    // Only a NAK draws a retry as soon as this.
    const cep::Duration within = interface != before.interface ? 100ms
                                 : naks_ == before.naks        ? 500us
                                                               : 0us;
    if (before.hash == hash && std::chrono::abs(captured.place.time - before.time) < within)
        return true;

    const auto headers = cep::transport::peek(packet);
    if (headers && headers->packet.syndrome > cep::transport::Syndrome::ack) ++naks_;
    before = {hash, interface, naks_, captured.place.time};
    return false;
}

} // namespace ndcm::cli::explain
