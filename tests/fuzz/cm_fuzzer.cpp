// CM messages from several peers into a live Manager, between its user's calls and its timers. A
// message starts out well-formed and with ids that are in use, or few would get past the first
// check.
#include "fuzz.hpp"
#include "inspector.hpp"
#include "invariant_checker.hpp"

#include <cep/describe.hpp>

#include <random>

namespace ndcm::fuzz {
namespace {

using namespace cep;
using namespace std::chrono_literals;
using check::InvariantChecker;

constexpr Address here{IpAddress::v4(198, 51, 100, 1), 7471};
constexpr std::array peers{Address{IpAddress::v4(198, 51, 100, 2), 4791},
                           Address{IpAddress::v4(198, 51, 100, 2), 50'000},
                           Address{IpAddress::v4(198, 51, 100, 3), 4791}};
constexpr Settings settings{.max_depths = {4, 4}, .mtu = Mtu::b2048};
constexpr Timing timing{.max_retries = 2, .answer_timeout = 20s};
constexpr std::size_t max_endpoints = 12;

class Run {
public:
    explicit Run(Choices& choices) : choices_{choices}
    {
        manager_.listen(here, 3, settings, timing);
    }

    void step()
    {
        switch (choices_.below(12)) {
        case 0: connect(); break;
        case 1: collect(); break;
        case 2: pass_time(); break;
        case 3: listen_again(); break;
        case 4:
        case 5:
        case 6: call(); break;
        case 7: receive({here, peers[0]}, choices_.bytes(choices_.below(300))); break;
        default: receive_message();
        }
        drain();
    }

    void finish()
    {
        manager_.stop_listening(now_, here);
        while (!ends_.empty()) release(ends_.back().id);
        const Time limit = now_ + 1h;
        while (const auto due = manager_.next_deadline()) {
            expect(*due < limit, "a Manager without endpoints comes to rest");
            manager_.advance(now_ = std::max(now_, *due));
            drain();
        }
        detail::Inspector::check_at_rest(manager_, 0, 0);
    }

private:
    struct End {
        CommId id{};
        InvariantChecker checker;
    };

    /// What a peer could know of a connection.
    struct Known {
        Path path{here, peers[0]};
        CommId ours{};
        CommId theirs{};
    };

    // The user

    void connect()
    {
        const Path path{here, choices_.among(peers)};
        const auto id = manager_.open(path, path, settings, timing);
        if (!id) return;
        ends_.push_back({*id, InvariantChecker{Side::active}});
        manager_.handle(now_, *id, Connect{{qpn()}, depths()});
    }

    void collect()
    {
        if (const auto id = manager_.take_request(here))
            ends_.push_back({*id, InvariantChecker{Side::passive}});
    }

    void listen_again()
    {
        if (!choices_.one_in(8)) return;
        manager_.stop_listening(now_, here);
        if (!choices_.one_in(4)) manager_.listen(here, 3, settings, timing);
    }

    void call()
    {
        if (ends_.empty()) return;
        End& end = choices_.among(ends_);
        const auto handle = [&](const Input& input) { manager_.handle(now_, end.id, input); };
        switch (choices_.below(12)) {
        case 0: return handle(Reject{choices_.bytes(choices_.below(160))});
        case 1: return handle(Disconnect{});
        case 2: return handle(FirstData{});
        case 3: return handle(Destroy{});
        case 4: return release(end.id);
        case 5: end.checker.on_moved(); return handle(QpFailed{});
        default: handle(Accept{{qpn()}, depths()}); return handle(Complete{});
        }
    }

    void release(CommId id)
    {
        manager_.release(now_, id);
        take_events();
        expect(end_with(id).checker.was_told(Notice::closed), "releasing ends what is pending");
        std::erase_if(ends_, [&](const End& end) { return end.id == id; });
    }

    void pass_time()
    {
        now_ = choices_.one_in(2) ? now_ + 1ms * choices_.below<int>(256)
                                  : manager_.next_deadline().value_or(now_);
        manager_.advance(now_);
    }

    // The peers

    Qpn qpn() { return Qpn{2 + choices_.below<std::uint32_t>(6)}; }
    Depths depths() { return {choices_.below<std::uint32_t>(6), choices_.below<std::uint32_t>(6)}; }

    wire::Body body(const Path& path)
    {
        switch (choices_.below(9)) {
        case 0: return wire::Mra{choices_.below<wire::Subject>(3), choices_.below<TimeoutCode>(32)};
        case 1: return wire::Rej{{choices_.any<RejectReason>()}};
        case 2: return wire::Rtu{};
        case 3: return wire::Dreq{qpn()};
        case 4: return wire::Drep{};
        case 5:
        case 6: return wire::Rep{{{qpn()}, depths()}};
        default:
            return wire::Req{.terms = {{qpn()}, depths()},
                             .service_id = wire::service_id(here.port),
                             .local_gid = path.remote.ip,
                             .remote_gid = here.ip,
                             .ip = {.source = path.remote.ip, .destination = here.ip}};
        }
    }

    void receive_message()
    {
        Known known =
            known_[known_.size() - 1 - choices_.below(std::min<std::size_t>(known_.size(), 8))];
        if (choices_.one_in(4)) known.path.remote = choices_.among(peers);
        if (choices_.one_in(8)) known.ours = {};
        if (known.theirs == CommId{} || choices_.one_in(4))
            known.theirs = choices_.below<CommId>(16);

        wire::Mad mad = wire::encode({1, known.theirs, known.ours, body(known.path)});
        choices_.damage(mad);
        receive(known.path, mad);
    }

    void receive(const Path& path, Bytes bytes)
    {
        manager_.receive(now_, path, bytes);
        const auto packet = wire::decode(bytes);
        expect(!packet || std::ranges::all_of(describe(*packet),
                                              [](char c) { return c >= ' ' && c <= '~'; }),
               "a message is printable");
    }

    // What comes out

    End& end_with(CommId id)
    {
        const auto found = std::ranges::find(ends_, id, &End::id);
        expect(found != ends_.end(), "an event is for an endpoint of the user's");
        return *found;
    }

    void take_events()
    {
        while (const auto event = manager_.poll_event()) {
            if (const auto* move = std::get_if<MoveQp>(&*event))
                end_with(move->endpoint).checker.on_move(move->attributes);
            if (const auto* told = std::get_if<Told>(&*event))
                end_with(told->endpoint).checker.on_notice(told->notice);
        }
    }

    void drain()
    {
        take_events();
        for (End& end : ends_) {
            while (end.checker.is_moving() && !choices_.one_in(8)) {
                end.checker.on_moved();
                manager_.handle(now_, end.id, QpMoved{});
                take_events();
            }
        }
        for (const End& end : ends_) {
            const auto view = manager_.find(end.id);
            expect(view.has_value(), "an id is good until it is released");
            end.checker.compare(view->endpoint);
        }
        while (const auto datagram = manager_.poll_datagram()) {
            const auto packet = wire::decode(datagram->mad);
            expect(packet.has_value(), "what is sent is well-formed");
            known_.push_back({datagram->path, packet->local_id, packet->remote_id});
        }
        expect(manager_.size() <= max_endpoints, "the table keeps to its limit");
    }

    Choices& choices_;
    Manager manager_{{.ca_guid = Guid{1},
                      .random = std::minstd_rand{1},
                      .max_endpoints = max_endpoints,
                      .max_timewait = 4,
                      .max_half_open = 3,
                      .max_in_flight = 2}};
    Time now_;
    std::vector<End> ends_;
    std::vector<Known> known_{1};
};

} // namespace
} // namespace ndcm::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    ndcm::fuzz::Choices choices{data, size};
    ndcm::fuzz::Run run{choices};
    while (!choices.empty()) run.step();
    run.finish();
    return 0;
}
