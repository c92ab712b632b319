#include "capture.hpp"

#include <cep/framing.hpp>

#include <fstream>
#include <iterator>
#include <stdexcept>

namespace ndcm::tests {

std::vector<Frame> read_capture(const std::string& name)
{
    std::ifstream file{CAPTURES "/" + name + ".pcap", std::ios::binary};
    if (!file) throw std::runtime_error{"cannot open the capture " + name};
    const std::string content{std::istreambuf_iterator<char>{file}, {}};

    std::vector<Frame> frames;
    for (cep::Bytes rest = cep::bytes_of(content).subspan(24); !rest.empty();) {
        const auto size =
            std::to_integer<std::size_t>(rest[8]) + 256 * std::to_integer<std::size_t>(rest[9]);
        const cep::Bytes whole = rest.subspan(16, size);
        const auto frame = cep::framing::read_ethernet(whole);
        if (!frame) throw std::runtime_error{"a frame is not RoCE in the capture " + name};
        frames.push_back({frame->route.source,
                          frame->route.destination,
                          {frame->packet.begin(), frame->packet.end()},
                          {whole.begin(), whole.end()}});
        rest = rest.subspan(16 + size);
    }
    return frames;
}

} // namespace ndcm::tests
