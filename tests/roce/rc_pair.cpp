#include "rc_pair.hpp"

namespace ndcm::tests {
namespace {

using cep::Side;

SgeList list_of(cep::Bytes bytes)
{
    const std::array<ConstBuffer, 1> buffers{bytes};
    return SgeList{std::span<const ConstBuffer>{buffers}};
}

cep::QpAttributes attributes(const RcPair::Config& config, Side side)
{
    const auto other = rc::to_psn(static_cast<rc::Sequence>(config.psn) + 0x80'0000);
    return {.state = QpState::rts,
            .remote_write = true,
            .remote_read = config.depth != 0,
            .remote_atomic = config.depth != 0,
            .rq_psn = side == Side::active ? other : config.psn,
            .path_mtu = config.mtu,
            .max_dest_rd_atomic = config.depth,
            .min_rnr_timer = cep::RnrTimer{12},
            .sq_psn = side == Side::active ? config.psn : other,
            .max_rd_atomic = config.depth,
            .timeout = cep::TimeoutCode{17},
            .retry_cnt = config.retry_count,
            .rnr_retry = config.rnr_retry};
}

std::string name_of(const rc::Packet& packet)
{
    static constexpr std::array kinds{"send", "write", "read", "swap",    "add",
                                      "?",    "data",  "ack",  "original"};
    const auto syndrome = static_cast<unsigned>(packet.syndrome);
    if (syndrome >= 0x60)
        return std::array{"nak", "invalid", "denied", "failed"}.at(syndrome - 0x60);
    return syndrome >= 0x20 ? "rnr" : kinds.at(static_cast<std::size_t>(packet.kind));
}

} // namespace

RcSide::RcSide(const cep::QpAttributes& qp)
    : transport{{qp, sends, receives, {keys, cep::Qpn{}}, peer, *this, statistics}}
{}

RemoteAddress RcSide::expose(std::span<std::byte> memory, Access access)
{
    const RemoteAddress remote{0x1'0000, static_cast<RemoteKey>(keys.remote.size() + 1)};
    keys.remote[remote.key] = {memory, remote.address, access};
    return remote;
}

void RcSide::post(Opcode opcode, cep::Bytes bytes, RemoteAddress remote, const PostOptions& options)
{
    sends.push({opcode, 0, options, remote}, list_of(bytes));
}

void RcSide::post_atomic(Opcode opcode, RemoteAddress remote, const Atomic& numbers,
                         const PostOptions& options)
{
    sends.push({.opcode = opcode, .options = options, .remote = remote, .atomic = numbers}, {});
}

void RcSide::post_receive(std::span<std::byte> bytes)
{
    receives.push({}, list_of(bytes));
}

void RcSide::on_request_done(Status status)
{
    const Request& request = sends.front();
    if (request.is_atomic() && status == Status::success)
        originals.push_back(request.atomic.original);
    done.push_back(status);
    sends.pop();
}

void RcSide::on_receive_done(ReceiveQueue::Slot slot, const Completion& completion, bool)
{
    receives.finish(slot);
    received.push_back(completion);
}

RcPair::RcPair(const Config& config)
    : a{attributes(config, Side::active)},
      b{attributes(config, Side::passive)},
      link{config.seed, config.faults},
      window_{config.window},
      delay_{config.delay}
{}

void RcPair::drain(Side side)
{
    rc::Transport& transport = (side == Side::active ? a : b).transport;
    rc::PacketBuffer buffer;
    for (cep::Bytes bytes; !(bytes = transport.poll(now, window_, buffer)).empty();) {
        const rc::Packet packet = rc::decode(bytes).value();
        tap(side, packet);
        std::string line = (side == Side::active ? "> " : "< ") + name_of(packet) + " " +
                           std::to_string(static_cast<unsigned>(packet.psn));
        cep::testing::Fate fate = link.draw_fate();
        fate.delay += delay_;
        if (const auto doomed = std::ranges::find(to_lose, line); doomed != to_lose.end()) {
            to_lose.erase(doomed);
            fate.copies = 0;
        }
        transcript_.push_back(fate.copies == 0 ? line + " (lost)" : line);
        link.send(now, side, bytes, fate);
    }
}

void RcPair::run(cep::Duration limit)
{
    constexpr cep::Time never = cep::Time::max();
    for (const cep::Time end = now + limit;;) {
        drain(Side::active);
        drain(Side::passive);
        const cep::Time next = std::min({link.next_arrival().value_or(never),
                                         a.transport.next_deadline().value_or(never),
                                         b.transport.next_deadline().value_or(never)});
        if (next > end) return;
        now = std::max(now, next);

        if (const auto arrival = link.receive(now)) {
            (arrival->to == Side::active ? a : b)
                .transport.receive(now, rc::decode(arrival->bytes).value());
        } else {
            a.transport.advance(now);
            b.transport.advance(now);
        }
    }
}

void RcPair::inject(rc::Packet packet, cep::Bytes payload)
{
    packet.payload = payload;
    b.transport.receive(now, packet);
    drain(Side::passive);
}

} // namespace ndcm::tests
