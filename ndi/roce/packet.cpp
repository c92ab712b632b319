#include <ndi/roce/packet.hpp>

#include <cep/big_endian.hpp>

namespace ndcm::ndi::roce {
namespace {

constexpr std::size_t mad_offset = 20;

/// The fields that make a datagram one for the connection manager.
struct CmHeader {
    std::uint8_t opcode = 0x64; // UD send
    std::uint8_t version = 0;
    std::uint16_t partition = 0x7fff;
    std::uint32_t dest_qpn = 1;
    std::uint32_t qkey = 0x8001'0000;

    friend bool operator==(const CmHeader&, const CmHeader&) = default;
};

void layout(const auto& io, auto& header)
{
    io.number(0, 1, header.opcode);
    io.bits(1, 3, 0, header.version);
    io.bits(2, 14, 0, header.partition);
    io.number(5, 3, header.dest_qpn);
    io.number(12, 4, header.qkey);
}

} // namespace

CmPacket cm_packet(const cep::wire::Mad& mad, cep::Psn psn)
{
    constexpr CmHeader header;
    CmPacket packet{};
    const cep::big_endian::Writer out{packet};
    layout(out, header);
    out.bits(2, 7, 7, true); // A full member of the partition.
    out.number(9, 3, psn);
    out.number(17, 3, header.dest_qpn); // The source QP has the same number.
    out.data(mad_offset, mad.size(), mad);
    return packet;
}

std::optional<cep::Bytes> mad_in(cep::Bytes packet)
{
    if (packet.size() != sizeof(CmPacket)) return std::nullopt;
    CmHeader header;
    layout(cep::big_endian::Reader{packet}, header);
    if (header != CmHeader{}) return std::nullopt;
    return packet.subspan(mad_offset, sizeof(cep::wire::Mad));
}

} // namespace ndcm::ndi::roce
