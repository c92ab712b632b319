#include "capture.hpp"

#include <cep/big_endian.hpp>

#include <fstream>
#include <iterator>
#include <stdexcept>

namespace ndcm::tests {
namespace {

Frame parse(cep::Bytes ethernet)
{
    const cep::Bytes ip = ethernet.subspan(14);
    const cep::big_endian::Reader in{ip};
    const bool v4 = ip.front() == std::byte{0x45};
    const auto address_at = [&](std::size_t v4_offset, std::size_t v6_offset) {
        cep::IpAddress address = cep::IpAddress::v4(0, 0, 0, 0);
        if (!v4) in.address(v6_offset, address);
        for (std::size_t i = 0; v4 && i < 4; ++i)
            in.number(v4_offset + i, 1, address.bytes[12 + i]);
        return address;
    };

    Frame frame{.source = {address_at(12, 8)}, .destination = {address_at(16, 24)}};
    const std::size_t udp = v4 ? 20 : 40;
    in.number(udp, 2, frame.source.port);
    in.number(udp + 2, 2, frame.destination.port);
    const cep::Bytes payload = ip.subspan(udp + 8);
    frame.payload.assign(payload.begin(), payload.end());
    return frame;
}

} // namespace

std::vector<Frame> read_capture(const std::string& name)
{
    std::ifstream file{CAPTURES "/" + name + ".pcap", std::ios::binary};
    if (!file) throw std::runtime_error{"cannot open the capture " + name};
    const std::string content{std::istreambuf_iterator<char>{file}, {}};

    std::vector<Frame> frames;
    for (cep::Bytes rest = cep::bytes_of(content).subspan(24); !rest.empty();) {
        const auto size =
            std::to_integer<std::size_t>(rest[8]) + 256 * std::to_integer<std::size_t>(rest[9]);
        frames.push_back(parse(rest.subspan(16, size)));
        rest = rest.subspan(16 + size);
    }
    return frames;
}

} // namespace ndcm::tests
