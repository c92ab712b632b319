// Bytes into the readers of frames and of transport packets.
#include "fuzz.hpp"

#include <cep/framing.hpp>

#include <vector>

namespace ndcm::fuzz {
namespace {

using namespace cep;

/// Mostly a frame that is nearly right, since random bytes seldom pass the first check.
std::vector<std::byte> frame_from(Choices& choices)
{
    std::vector<std::byte> frame(500);
    if (choices.one_in(4)) {
        const Bytes any = choices.bytes(frame.size());
        return {any.begin(), any.end()};
    }
    framing::Route route{.destination = {.port = framing::standard_port}};
    if (choices.one_in(2)) route.source.ip = route.destination.ip = IpAddress::v4(192, 0, 2, 1);
    if (choices.one_in(2)) route.vlan = choices.any<std::uint16_t>();
    transport::CmPacket packet = transport::cm_packet({});
    if (choices.one_in(2)) packet[0] = choices.below<std::byte>(0x20);
    frame.resize(framing::write_ethernet(route, packet, frame).size());

    choices.damage(std::span{frame}.first(90));
    if (choices.one_in(3)) frame.resize(choices.below(frame.size()));
    return {frame.begin(), frame.end()}; // With no spare room, so that a sanitizer sees overruns.
}

bool is_within(Bytes part, Bytes whole)
{
    return part.empty() || (part.data() >= whole.data() &&
                            part.data() + part.size() <= whole.data() + whole.size());
}

void check(const framing::Frame& frame, Bytes bytes)
{
    expect(is_within(frame.headers, bytes) && is_within(frame.packet, bytes), "views stay inside");
    expect(frame.packet.size() <= frame.size, "a packet is no longer than its headers say");
    if (const auto mad = transport::peek_mad(frame.packet))
        expect(is_within(*mad, frame.packet), "a MAD lies in its packet");
    if (const auto mad = framing::mad_in(frame))
        expect(mad->size() == sizeof(wire::Mad), "a MAD for the Manager is whole");

    const auto headers = transport::peek(frame.packet);
    if (const auto packet = transport::decode(frame.packet)) {
        expect(headers && headers->overhead + packet->payload.size() == frame.packet.size(),
               "peek() agrees with decode()");
    }
    if (!framing::is_intact(frame) || frame.protocol != framing::Protocol::roce_v2) return;

    std::vector<std::byte> room(framing::most_overhead + frame.size);
    const auto again =
        framing::read_ethernet(framing::write_ethernet(frame.route, frame.packet, room));
    expect(again && framing::is_intact(*again) && again->route.source == frame.route.source &&
               again->route.destination == frame.route.destination,
           "what was read can be written");
}

} // namespace
} // namespace ndcm::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace ndcm::cep::framing;
    ndcm::fuzz::Choices choices{data, size};
    const std::vector<std::byte> frame = ndcm::fuzz::frame_from(choices);
    for (const auto read : {read_ethernet, read_ip, read_infiniband}) {
        if (const auto result = read(frame)) ndcm::fuzz::check(*result, frame);
    }
    return 0;
}
