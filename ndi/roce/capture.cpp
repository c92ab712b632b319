#include <ndi/roce/capture.hpp>

#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/roce/packet.hpp>

namespace ndcm::ndi::roce {
namespace {

// pcap is written in the byte order of the machine, which its magic number shows.
struct FileHeader {
    std::uint32_t magic = 0xa1b2'c3d4;
    std::uint16_t major = 2;
    std::uint16_t minor = 4;
    std::array<std::uint32_t, 2> unused{};
    std::uint32_t longest_frame = 262'144; // As tcpdump's, so that libpcap reads the two merged.
    std::uint32_t link_type = 1;           // Ethernet
};

struct RecordHeader {
    std::uint32_t seconds = 0;
    std::uint32_t microseconds = 0;
    std::uint32_t captured_size = 0;
    std::uint32_t size = 0;
};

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
    // Two writers would each add every packet, which a reader takes for retransmission.
    if (error_ == EBUSY)
        fail(from_errno(EBUSY), "another process is writing the capture {}", quoted(path_));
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
    std::vector<std::byte> entry(sizeof(RecordHeader) + cep::framing::most_overhead +
                                 packet.size());
    const cep::Bytes frame = cep::framing::write_ethernet(
        {.source = source, .destination = destination, .traffic_class = traffic_class}, packet,
        std::span{entry}.subspan(sizeof(RecordHeader)), fast_crc32);

    const auto time = wall_clock.count();
    const auto size = static_cast<std::uint32_t>(frame.size());
    const std::array record{RecordHeader{static_cast<std::uint32_t>(time / 1'000'000),
                                         static_cast<std::uint32_t>(time % 1'000'000), size, size}};
    std::ranges::copy(std::as_bytes(std::span{record}), entry.begin());
    entry.resize(sizeof(RecordHeader) + size);
    begin();
    if (error_ == 0) error_ = file_.write(entry);
}

} // namespace ndcm::ndi::roce
