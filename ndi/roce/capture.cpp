#include <ndi/roce/capture.hpp>

#include <cep/big_endian.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/roce/icrc.hpp>
#include <ndi/roce/packet.hpp>

#include <sys/stat.h>
#include <unistd.h>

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

void Capture::open(const std::string& path)
{
    close();
    path_ = path;
    file_.reset(std::fopen(path.c_str(), "abe"));
    if (!file_) detail::fail_with_errno("write the capture " + detail::quoted(path));

    // A run that fails before it sends anything should not cost the capture of the run before.
    begun_ = false;
    if (struct stat file{}; fstat(fileno(file_.get()), &file) != 0 || file.st_size == 0) begin();
    if (error_ != 0) close();
}

void Capture::begin()
{
    if (std::exchange(begun_, true)) return;
    if (ftruncate(fileno(file_.get()), 0) != 0 && errno != EINVAL) error_ = errno; // Or a pipe.
    const std::array<FileHeader, 1> header{};
    append(std::as_bytes(std::span{header}));
}

void Capture::close()
{
    file_.reset();
    if (const int error = std::exchange(error_, 0); error != 0)
        throw Error{detail::system_failure(Phase::setup,
                                           "write the capture " + detail::quoted(path_), error)};
}

void Capture::write(cep::Address source, cep::Address destination, cep::Bytes packet,
                    std::uint8_t traffic_class)
{
    // Wireshark knows RoCE by its destination port, but prefers any protocol with a lower source.
    destination.port = standard_port;
    source.port |= 0xc000U;
    std::vector<std::byte> frame = frame_of(source, destination, packet, traffic_class);

    const auto time =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1};
    const auto size = static_cast<std::uint32_t>(frame.size());
    const std::array record{RecordHeader{static_cast<std::uint32_t>(time / 1'000'000),
                                         static_cast<std::uint32_t>(time % 1'000'000), size, size}};
    const cep::Bytes head = std::as_bytes(std::span{record});
    frame.insert(frame.begin(), head.begin(), head.end());
    begin();
    append(frame);
}

void Capture::append(cep::Bytes bytes)
{
    if (error_ != 0) return;
    if (std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1 ||
        std::fflush(file_.get()) != 0)
        error_ = errno;
}

} // namespace ndcm::ndi::roce
