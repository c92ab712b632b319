// RoCE packets into a live RC transport, between its user's posts and its timers. A packet starts
// out well-formed and near the PSNs that are in use, or few would get past the first check.
#include "fuzz.hpp"

#include <cep/framing.hpp>
#include <ndi/rc/transport.hpp>

#include <map>
#include <set>

namespace ndcm::fuzz {
namespace {

using namespace ndi;
using namespace std::chrono_literals;
using Memory = std::vector<std::byte>; // A block each, so that a sanitizer sees an overrun.

constexpr std::size_t mtu = 256;
constexpr std::size_t region_size = 1000;
constexpr std::uint64_t region_start = 0x1'0000;
constexpr cep::Qpn qpn{7};
/// Fills what the peer may not read. What the peer sends is cut to 7 bits.
constexpr std::byte secret{0xee};
constexpr std::byte readable{0x11};

enum Key : std::uint8_t {
    both_ways,
    window,
    write_only,
    read_only,
    other_domain,
    other_qp,
    atomic_only,
    keys
};

class Run final : rc::Owner {
public:
    explicit Run(Choices& choices)
        : choices_{choices},
          qp_{attributes()},
          transport_{{qp_, sends_, receives_, {keys_, qpn}, peer_, *this, statistics_}},
          peer_next_{static_cast<rc::Sequence>(qp_.rq_psn)},
          asked_{static_cast<rc::Sequence>(qp_.sq_psn)}
    {
        constexpr Access all = Access::remote_read | Access::remote_write | Access::remote_atomic;
        // An atomic there could make the bytes of a secret.
        constexpr Access read_write = Access::remote_read | Access::remote_write;
        expose(both_ways, readable, {.access = read_write});
        expose(window, readable, {.access = read_write, .window_of = qpn});
        expose(atomic_only, readable, {.access = Access::remote_atomic});
        expose(write_only, secret, {.access = Access::remote_write});
        expose(read_only, readable, {.access = Access::remote_read});
        expose(other_domain, secret, {.access = all});
        expose(other_qp, secret, {.access = all, .window_of = cep::Qpn{8}});
    }

    /// False once the connection has failed.
    bool step()
    {
        switch (choices_.below(16)) {
        case 0:
        case 1:
        case 2: post(); break;
        case 3:
        case 4: post_receive(); break;
        case 5: pass_time(); break;
        case 6: revoke(); break;
        case 7: receive(choices_.bytes(choices_.below(64))); break;
        default: receive_packet(choices_.one_in(2) ? request() : response());
        }
        // The owner may be slow to poll, but not once there is a failure to report.
        if (transport_.has_failed() || !choices_.one_in(4)) drain();
        return !transport_.has_failed();
    }

    void finish()
    {
        transport_.stop();
        while (const auto slot = receives_.take()) receives_.finish(*slot);
        expect(receives_.size() == 0, "each receive ends");
        for (const Key key : {read_only, other_domain, other_qp}) {
            expect(regions_[key] == Memory(region_size, key == read_only ? readable : secret),
                   "memory that the peer may not write is unchanged");
        }
        expect(source_ == Memory(region_size, readable), "what we send from is unchanged");
    }

private:
    cep::QpAttributes attributes()
    {
        const auto served = choices_.below<std::uint8_t>(4);
        return {.state = cep::QpState::rts,
                .remote_write = true,
                .remote_read = served != 0,
                .remote_atomic = served != 0,
                .rq_psn = rc::to_psn(0xff'fff0 + choices_.below(32)),
                .path_mtu = cep::Mtu::b256,
                .max_dest_rd_atomic = served,
                .sq_psn = rc::to_psn(0xff'fff0 + choices_.below(32)),
                .max_rd_atomic = static_cast<std::uint8_t>(1 + choices_.below(3)),
                .timeout = choices_.below<cep::TimeoutCode>(32),
                .retry_cnt = choices_.below<std::uint8_t>(8),
                .rnr_retry = choices_.below<std::uint8_t>(8)};
    }

    void expose(Key key, std::byte fill, rc::Grant grant)
    {
        regions_[key].assign(region_size, fill);
        grant.memory = regions_[key];
        grant.start = region_start;
        if (key != other_domain)
            keys_.remote[RemoteKey{key}] = grant; // A domain has its own table.
    }

    // The user

    std::size_t length()
    {
        return choices_.one_in(2) ? choices_.below(region_size + 1) : mtu * choices_.below(4);
    }

    /// The end of `memory`, in two pieces.
    SgeList buffers_in(Memory& memory)
    {
        const cep::Bytes bytes = cep::Bytes{memory}.last(length());
        const std::size_t cut = choices_.below(bytes.size() + 1);
        const std::array<ConstBuffer, 2> pieces{bytes.first(cut), bytes.subspan(cut)};
        return SgeList{std::span<const ConstBuffer>{pieces}};
    }

    void post()
    {
        if (sends_.size() == sends_.depth()) return;
        Request request{.opcode = choices_.below<Opcode>(5)};
        if (choices_.one_in(4))
            request.opcode = choices_.one_in(2) ? Opcode::fetch_add : Opcode::compare_swap;
        request.options.fence = choices_.one_in(8);
        request.remote.key = RemoteKey{window};
        const bool reads = request.opcode == Opcode::read;
        const bool is_bare = request.is_local() || request.is_atomic();
        sends_.push(std::move(request), is_bare ? SgeList{} : buffers_in(reads ? sink_ : source_));
    }

    void post_receive()
    {
        if (receives_.size() < receives_.depth()) receives_.push({}, buffers_in(sink_));
    }

    void revoke()
    {
        if (!choices_.one_in(8)) return;
        keys_.remote.erase(RemoteKey{both_ways});
        regions_[both_ways] = Memory{};
    }

    void pass_time()
    {
        now_ = std::max(now_ + 1ms, transport_.next_deadline().value_or(now_));
        transport_.advance(now_);
        expect(transport_.next_deadline().value_or(cep::Time::max()) > now_, "timers move on");
    }

    bool bind(const Request&) override { return !choices_.one_in(8); }

    void on_request_done(Status) override
    {
        expect(!sends_.empty(), "no request ends twice");
        sends_.pop();
    }

    void on_receive_done(ReceiveQueue::Slot slot, const Completion& completion, bool) override
    {
        expect(receives_.size() != 0, "each receive ends once");
        const std::size_t room = receives_.finish(slot).length;
        expect(completion.opcode != Opcode::receive || completion.length <= room,
               "a message fits its receive");
    }

    // The peer

    rc::Packet request()
    {
        rc::Packet packet{.kind = choices_.below<rc::Kind>(3), .wants_ack = choices_.one_in(2)};
        if (choices_.one_in(4)) return atomic();
        if (packet.kind != rc::Kind::read_request) {
            packet.first = !in_message_;
            packet.last = !choices_.one_in(3);
            if (in_message_) packet.kind = *in_message_;
            if (packet.last && choices_.one_in(4)) packet.immediate = 1;
        }
        if (packet.kind == rc::Kind::send && packet.last && !packet.immediate && choices_.one_in(8))
            packet.invalidate = choices_.below<RemoteKey>(keys);
        packet.message_length = static_cast<std::uint32_t>(length());
        packet.remote = {region_start + choices_.below(3) * mtu,
                         choices_.below<RemoteKey>(keys + 1)};
        return with_psn(packet);
    }

    rc::Packet atomic()
    {
        const Key key = choices_.one_in(8) ? choices_.below<Key>(keys + 1) : atomic_only;
        const std::size_t offset = choices_.one_in(8) ? region_size - choices_.below(10) : 0;
        return with_psn({.kind = choices_.one_in(2) ? rc::Kind::fetch_add : rc::Kind::compare_swap,
                         .remote = {region_start + offset, RemoteKey{key}},
                         .swap_or_add = 1,
                         .compare = choices_.one_in(2) ? 0x1111'1111'1111'1111U : 1U});
    }

    rc::Packet with_psn(rc::Packet packet)
    {
        const bool in_order = !choices_.one_in(4);
        packet.psn = rc::to_psn(in_order ? peer_next_ : peer_next_ + choices_.below(12) - 8);
        if (in_order) {
            const bool reads = packet.kind == rc::Kind::read_request;
            peer_next_ += reads ? rc::packets_in(packet.message_length, qp_.path_mtu) : 1;
            in_message_ = packet.last ? std::nullopt : std::optional{packet.kind};
        }
        return packet;
    }

    rc::Packet response()
    {
        rc::Packet packet{.kind =
                              choices_.one_in(2) ? rc::Kind::read_response : rc::Kind::acknowledge,
                          .psn = rc::to_psn(asked_ + choices_.below(12) - 8)};
        if (choices_.one_in(4)) packet.kind = rc::Kind::atomic_acknowledge;
        packet.message_length = static_cast<std::uint32_t>(length());
        if (choices_.one_in(4)) packet.syndrome = choices_.below<rc::Syndrome>(0x68);
        return packet;
    }

    void receive_packet(const rc::Packet& packet)
    {
        const bool is_bare = packet.kind != rc::Kind::send && packet.kind != rc::Kind::write &&
                             packet.kind != rc::Kind::read_response;
        const std::size_t rest =
            packet.message_length == 0 ? 0 : (packet.message_length - 1) % mtu + 1;
        rc::PacketBuffer buffer;
        const rc::Encoded frame = rc::encode(packet,
                                             is_bare       ? 0
                                             : packet.last ? rest
                                                           : mtu,
                                             buffer);
        std::ranges::fill(frame.payload, std::byte{0x22});
        choices_.damage(frame.whole.first(std::min<std::size_t>(frame.whole.size(), 36)));
        receive(frame.whole);
    }

    void receive(cep::Bytes bytes)
    {
        Memory datagram{bytes.begin(), bytes.end()};
        // The checks in front of the transport see every datagram too.
        if (cep::framing::is_intact({}, {}, datagram))
            expect(bytes.size() >= 16, "an ICRC needs a header");
        if (cep::transport::mad_in(datagram)) return;

        const std::optional<rc::Packet> packet = rc::decode(datagram);
        if (!packet) return;
        for (std::byte& byte : writable(packet->payload)) byte &= std::byte{0x7f};
        const Memory before = regions_[atomic_only];
        transport_.receive(now_, *packet);
        if (regions_[atomic_only] == before) return;
        expect(packet->is_atomic(), "only an atomic changes the memory for atomics");
        expect(executed_.insert(packet->psn).second, "no atomic is executed twice");
    }

    void drain()
    {
        const std::size_t most_in_flight = choices_.below(9);
        rc::PacketBuffer buffer;
        for (int sent = 0;; ++sent) {
            const cep::Bytes bytes = transport_.poll(now_, most_in_flight, buffer);
            if (bytes.empty()) return;
            const std::optional<rc::Packet> packet = rc::decode(bytes);
            expect(packet && packet->payload.size() <= mtu, "what is sent is well-formed");
            expect(std::ranges::count(packet->payload, secret) == 0, "no secret leaves");
            if (packet->kind == rc::Kind::atomic_acknowledge) check_answer(*packet);
            expect(sent < 64, "the output is bounded");
            if (!packet->is_response()) asked_ = static_cast<rc::Sequence>(packet->psn);
        }
    }

    void check_answer(const rc::Packet& answer)
    {
        expect(answer.original != 0xeeee'eeee'eeee'eeee, "no secret leaves by an atomic");
        expect(originals_.try_emplace(answer.psn, answer.original).first->second == answer.original,
               "each answer to an atomic is the same");
    }

    Choices& choices_;
    std::array<Memory, keys> regions_;
    Memory source_ = Memory(region_size, readable);
    Memory sink_ = Memory(region_size, secret);
    rc::KeyTable keys_;
    SendQueue sends_{6, 2, 0};
    ReceiveQueue receives_{4, 2};
    cep::QpAttributes qp_;
    rc::PeerWindow peer_;
    Statistics statistics_;
    rc::Transport transport_;
    cep::Time now_;
    rc::Sequence peer_next_;
    rc::Sequence asked_; // Our latest request.
    std::optional<rc::Kind> in_message_;
    std::set<cep::Psn> executed_;
    std::map<cep::Psn, std::uint64_t> originals_;
};

} // namespace
} // namespace ndcm::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    ndcm::fuzz::Choices choices{data, size};
    ndcm::fuzz::Run run{choices};
    while (!choices.empty() && run.step()) {
    }
    run.finish();
    return 0;
}
