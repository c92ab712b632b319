#include <cli/explain/batch.hpp>

#include <algorithm>
#include <vector>

namespace ndcm::cli::explain {
namespace {

/// Whether the first `size` bytes end with their own ICRC. All 32 bits count, as the id is 0.
bool begins_with_packet(const cep::framing::Frame& frame, std::size_t size)
{
    const cep::Bytes first = frame.packet.first(size);
    std::vector sealed(first.begin(), first.end());
    cep::framing::seal(frame.route.source, frame.route.destination, sealed);
    return std::ranges::equal(sealed, first);
}

/// Where a second packet seems to begin. A payload can look like that anywhere, so few are given.
std::vector<std::size_t> likely_sizes(cep::Bytes bytes)
{
    namespace transport = cep::transport;
    constexpr std::size_t smallest = transport::bth_size + transport::icrc_size;
    constexpr std::size_t most = 5;
    const std::optional<transport::Headers> first = transport::peek(bytes);
    const bool is_full = first && !first->packet.last; // Then its payload is one of the MTUs.

    std::vector<std::size_t> sizes;
    for (std::size_t size = is_full ? first->overhead + 256 : smallest;
         size + smallest <= bytes.size() && size <= transport::largest_packet &&
         sizes.size() < most;
         size += is_full ? size - first->overhead : 4) {
        const cep::Bytes next = bytes.subspan(size, std::min(size, bytes.size() - size));
        if (transport::decode(next) || transport::mad_in(next)) sizes.push_back(size);
    }
    return sizes;
}

} // namespace

bool may_be_batch(const cep::framing::Frame& frame)
{
    return frame.protocol == cep::framing::Protocol::roce_v2 &&
           frame.route.destination.ip.is_loopback();
}

std::size_t segment_size(const cep::framing::Frame& frame)
{
    if (!may_be_batch(frame) || frame.packet.size() != frame.size) return frame.size;
    for (const std::size_t size : likely_sizes(frame.packet)) {
        if (begins_with_packet(frame, size)) return size;
    }
    return frame.size;
}

} // namespace ndcm::cli::explain
