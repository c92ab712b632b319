// The framing calls of cep.h.
#include <cep/detail/c_values.hpp>
#include <cep/framing.hpp>

#include <bit>

using namespace ndcm::cep;

static_assert(NDCM_CEP_PAYLOAD_SIZE == sizeof(transport::CmPacket));
static_assert(NDCM_CEP_FRAME_SIZE == framing::most_overhead + sizeof(transport::CmPacket));

namespace {

framing::Crc32 or_builtin(ndcm_cep_crc32 crc)
{
    return crc != nullptr ? crc : framing::crc32;
}

transport::CmPacket packet_of(const ndcm_cep_datagram& datagram)
{
    return transport::cm_packet(std::bit_cast<wire::Mad>(datagram.mad));
}

} // namespace

size_t ndcm_cep_write_frame(const ndcm_cep_link* link, const ndcm_cep_datagram* datagram,
                            ndcm_cep_crc32 crc, uint8_t frame[NDCM_CEP_FRAME_SIZE])
{
    const Path path = detail::from_c(datagram->path);
    const framing::Route route{.source_mac = std::to_array(link->local_mac),
                               .destination_mac = std::to_array(link->remote_mac),
                               .vlan = link->has_vlan ? std::optional{link->vlan} : std::nullopt,
                               .source = path.local,
                               .destination = path.remote,
                               .traffic_class = link->traffic_class};
    const auto room = std::as_writable_bytes(std::span{frame, NDCM_CEP_FRAME_SIZE});
    return framing::write_ethernet(route, packet_of(*datagram), room, or_builtin(crc)).size();
}

bool ndcm_cep_read_frame(const uint8_t* frame, size_t size, ndcm_cep_crc32 crc, ndcm_cep_link* link,
                         ndcm_cep_datagram* datagram)
{
    const auto read = framing::read_ethernet(detail::bytes_at(frame, size));
    const auto mad = read ? framing::mad_in(*read, or_builtin(crc)) : std::nullopt;
    if (!mad) return false;

    const framing::Route& route = read->route;
    *link = {.has_vlan = route.vlan.has_value(),
             .vlan = route.vlan.value_or(0),
             .traffic_class = route.traffic_class};
    std::ranges::copy(route.destination_mac, link->local_mac);
    std::ranges::copy(route.source_mac, link->remote_mac);
    detail::fill(*datagram, framing::answering({route.destination, route.source}), *mad);
    return true;
}

void ndcm_cep_write_payload(const ndcm_cep_datagram* datagram, ndcm_cep_crc32 crc,
                            uint8_t payload[NDCM_CEP_PAYLOAD_SIZE])
{
    const Path path = detail::from_c(datagram->path);
    transport::CmPacket packet = packet_of(*datagram);
    framing::seal(path.local, path.remote, packet, or_builtin(crc));
    std::memcpy(payload, packet.data(), packet.size());
}

bool ndcm_cep_read_payload(const uint8_t* payload, size_t size, const ndcm_cep_path* path,
                           ndcm_cep_crc32 crc, ndcm_cep_datagram* datagram)
{
    const auto [local, remote] = detail::from_c(*path);
    const Bytes packet = detail::bytes_at(payload, size);
    const std::optional<Bytes> mad = transport::mad_in(packet);
    if (!mad || !framing::is_intact(remote, local, packet, or_builtin(crc))) return false;
    detail::fill(*datagram, framing::answering({local, remote}), *mad);
    return true;
}
