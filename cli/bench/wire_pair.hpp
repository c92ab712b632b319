// Two Managers back to back, with as little else as can be, for counting bytes and nanoseconds.
#pragma once

#include "meter.hpp"

#include <cep/manager.hpp>

namespace ndcm::cli {

class WirePair {
public:
    struct Ids {
        cep::CommId active{};
        cep::CommId passive{};
    };

    struct Machine {
        Machine(std::uint64_t seed, std::size_t max_timewait)
            : manager{{.ca_guid = cep::Guid{seed},
                       .random = [seed]() mutable { return mix(seed += 0x9e37'79b9'7f4a'7c15U); },
                       .memory = &memory,
                       .max_timewait = max_timewait}}
        {}

        Meter memory;
        cep::Manager manager;
    };

    explicit WirePair(std::size_t max_timewait = cep::Manager::Config{}.max_timewait)
        : client{1, max_timewait}, server{2, max_timewait}
    {
        server.manager.listen(out.remote, 1);
    }

    /// REQ, REP and RTU, with all the private data that fits.
    Ids connect()
    {
        static constexpr std::array<std::byte, 196> data{};
        const cep::LocalQp qp{cep::Qpn{2 + made_++ % 0xff'fff0U}};
        Ids ids{client.manager.open(out, out).value()};
        client.manager.handle(now_, ids.active, cep::Connect{qp, {}, std::span{data}.first(56)});
        relay(client, server, back);
        ids.passive = server.manager.take_request(out.remote).value();
        server.manager.handle(now_, ids.passive, cep::Accept{qp, {}, data});
        relay(server, client, out);
        client.manager.handle(now_, ids.active, cep::Complete{});
        relay(client, server, back);
        return ids;
    }

    /// DREQ and DREP.
    void disconnect(Ids ids)
    {
        client.manager.handle(now_, ids.active, cep::Disconnect{});
        relay(client, server, back);
        relay(server, client, out);
        take_events(client);
        client.manager.release(now_, ids.active);
        server.manager.release(now_, ids.passive);
    }

    Machine client;
    Machine server;
    /// On both sides together.
    std::size_t established = 0;
    std::size_t closed = 0;

private:
    static constexpr cep::Path out{{cep::IpAddress::v4(198, 51, 100, 1), 50'000},
                                   {cep::IpAddress::v4(198, 51, 100, 2), 7471}};
    static constexpr cep::Path back{out.remote, out.local};

    static std::uint64_t mix(std::uint64_t number)
    {
        number = (number ^ number >> 32U) * 0xd6e8'feb8'6659'fd93U;
        return number ^ number >> 32U;
    }

    void take_events(Machine& machine)
    {
        while (const auto event = machine.manager.poll_event()) {
            const auto* move = std::get_if<cep::MoveQp>(&*event);
            if (move != nullptr && move->attributes.state != cep::QpState::error)
                machine.manager.handle(now_, move->endpoint, cep::QpMoved{});
            const auto* told = std::get_if<cep::Told>(&*event);
            if (told != nullptr && told->notice == cep::Notice::established) ++established;
            if (told != nullptr && told->notice == cep::Notice::closed) ++closed;
        }
    }

    void relay(Machine& from, Machine& to, const cep::Path& arrival)
    {
        take_events(from);
        while (const auto datagram = from.manager.poll_datagram())
            to.manager.receive(now_, arrival, datagram->mad);
        take_events(to);
    }

    cep::Time now_;
    std::uint32_t made_ = 0;
};

} // namespace ndcm::cli
