#include <ndi/roce/capture.hpp>

#include <cep/big_endian.hpp>
#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/roce/packet.hpp>

namespace ndcm::ndi::roce {
namespace {

using cep::big_endian::Writer;

// pcap is written in the byte order of the machine, which its magic number shows.
struct FileHeader {
    std::uint32_t magic = 0xa1b2'c3d4;
    std::uint16_t major = 2;
    std::uint16_t minor = 4;
    std::array<std::uint32_t, 2> unused{};
    std::uint32_t longest_frame = 0xffff;
    std::uint32_t link_type = 1; // Ethernet
};

struct RecordHeader {
    std::uint32_t seconds = 0;
    std::uint32_t microseconds = 0;
    std::uint32_t captured_size = 0;
    std::uint32_t size = 0;
};

constexpr std::size_t ethernet_size = 14;

std::uint16_t ipv4_checksum(cep::Bytes header)
{
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i < 20; ++i)
        sum += std::to_integer<unsigned>(header[i]) << (i % 2 == 0 ? 8U : 0U);
    sum = (sum & 0xffffU) + (sum >> 16U);
    return static_cast<std::uint16_t>(~(sum + (sum >> 16U)));
}

std::vector<std::byte> frame_of(const cep::Address& source, const cep::Address& destination,
                                cep::Bytes packet, std::uint8_t traffic_class)
{
    const IpAndUdpHeaders headers = headers_of(source, destination, packet.size(), traffic_class);
    std::vector<std::byte> frame(ethernet_size);
    frame.insert(frame.end(), headers.begin(), headers.end());
    frame.insert(frame.end(), packet.begin(), packet.end());
    seal(source, destination, std::span{frame}.last(packet.size()));

    const Writer out{frame};
    out.number(12, 2, source.ip.is_v4() ? 0x0800 : 0x86dd);
    if (source.ip.is_v4())
        out.number(ethernet_size + 10, 2, ipv4_checksum(cep::Bytes{frame}.subspan(ethernet_size)));
    return frame;
}

} // namespace

Capture::Capture(std::string path) : path_{std::move(path)}, error_{file_.open(path_)}
{
    // A run that fails before it sends anything should not cost the capture of the run before.
    if (error_ == 0 && file_.is_empty()) begin();
    check_written();
}

void Capture::begin()
{
    if (std::exchange(has_begun_, true)) return;
    const std::array<FileHeader, 1> header{};
    error_ = file_.truncate();
    if (error_ == 0) error_ = file_.write(std::as_bytes(std::span{header}));
}

void Capture::check_written() const
{
    if (error_ != 0)
        throw Error{os::system_failure(Phase::setup, "write the capture " + quoted(path_), error_)};
}

void Capture::write(std::chrono::microseconds wall_clock, cep::Address source,
                    cep::Address destination, cep::Bytes packet, std::uint8_t traffic_class)
{
    if (path_.empty()) return;
    // Wireshark knows RoCE by its destination port, but prefers any protocol with a lower source.
    destination.port = standard_port;
    source.port |= 0xc000U;
    std::vector<std::byte> frame = frame_of(source, destination, packet, traffic_class);

    const auto time = wall_clock.count();
    const auto size = static_cast<std::uint32_t>(frame.size());
    const std::array record{RecordHeader{static_cast<std::uint32_t>(time / 1'000'000),
                                         static_cast<std::uint32_t>(time % 1'000'000), size, size}};
    const cep::Bytes head = std::as_bytes(std::span{record});
    frame.insert(frame.begin(), head.begin(), head.end());
    begin();
    if (error_ == 0) error_ = file_.write(frame);
}

} // namespace ndcm::ndi::roce
