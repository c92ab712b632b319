#include <cep/side_channel.hpp>

#include <cep/big_endian.hpp>
#include <cep/private_data.hpp>

namespace ndcm::cep::side_channel {
namespace {

/// "ndcm", and the version of the layout.
constexpr std::uint64_t magic = 0x6e'64'63'6d'01;
constexpr std::size_t kind_offset = 5; // The index in Message.
constexpr std::size_t size_offset = 44;
static_assert(size_offset + 1 + PrivateData::capacity == sizeof(Record));

/// Each field has one place, in whichever messages have it.
void record_layout(const auto& io, auto& message, auto& sender)
{
    io.number(6, 2, sender.lid);
    io.address(8, sender.gid);
    if constexpr (requires { message.qp; }) {
        io.number(24, 3, message.qp.qpn);
        io.number(27, 3, message.qp.psn);
        io.bits(30, 0, 0, message.qp.srq);
        io.number(31, 1, message.depths.init_depth);
        io.number(32, 1, message.depths.resp_res);
        io.bits(33, 2, 0, message.rnr_retry);
    }
    if constexpr (requires { message.mtu; }) {
        io.number(34, 1, message.mtu);
        io.number(35, 1, message.traffic_class);
        io.bits(36, 4, 0, message.ack_timeout);
        io.bits(37, 2, 0, message.retry_count);
    }
    if constexpr (requires { message.reason; }) io.number(38, 2, message.reason);
    if constexpr (requires { message.data; }) {
        std::size_t size = message.data.size();
        io.number(size_offset, 1, size);
        io.data(size_offset + 1, size, message.data);
    }
}

} // namespace

Record encode(const Contents& contents)
{
    Record record{};
    const big_endian::Writer out{record};
    out.number(0, kind_offset, magic);
    out.number(kind_offset, 1, contents.message.index());
    std::visit([&](const auto& message) { record_layout(out, message, contents.sender); },
               contents.message);
    return record;
}

std::optional<Contents> decode(Bytes bytes)
{
    static constexpr std::array<Message, 6> blanks{Req{}, Rep{}, Rtu{}, Rej{}, Dreq{}, Drep{}};
    if (bytes.size() != sizeof(Record)) return std::nullopt;
    const big_endian::Reader in{bytes};
    std::uint64_t found_magic = 0;
    std::size_t kind = 0;
    in.number(0, kind_offset, found_magic);
    in.number(kind_offset, 1, kind);
    if (found_magic != magic || kind >= blanks.size()) return std::nullopt;

    Contents contents{blanks[kind]};
    std::visit([&](auto& message) { record_layout(in, message, contents.sender); },
               contents.message);
    return contents;
}

} // namespace ndcm::cep::side_channel
