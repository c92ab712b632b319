// The manager's calls of cep.h.
#include <cep/describe.hpp>
#include <cep/detail/c_values.hpp>
#include <cep/detail/manager_core.hpp>
#include <cep/detail/meaning.hpp>
#include <cep/detail/overloaded.hpp>
#include <cep/framing.hpp>

#include <bit>

using namespace ndcm::cep;
using detail::from_c;
using detail::to_c;
using std::chrono::microseconds;

// The numbers pass through unchanged.
static_assert(NDCM_CEP_ADDRESS_IN_USE == static_cast<int>(Errc::address_in_use));
static_assert(NDCM_CEP_STATE_CLOSED == static_cast<int>(State::closed));
static_assert(NDCM_CEP_ENDING_DESTROYED == static_cast<int>(Ending::destroyed));
static_assert(NDCM_CEP_QP_ERROR == static_cast<int>(QpState::error));
static_assert(NDCM_CEP_CLOSED == static_cast<int>(Notice::closed));

namespace {

/// As std::pmr::monotonic_buffer_resource, which would link the heap.
class Arena final : public std::pmr::memory_resource {
public:
    Arena(void* start, std::size_t size) : next_{start}, left_{size} {}

    /// A virtual destructor names one, and the global one calls free().
    static void operator delete(void*) {} // NOLINT(misc-new-delete-overloads)

private:
    void* do_allocate(std::size_t size, std::size_t alignment) override
    {
        void* const block = std::align(alignment, size, next_, left_);
        assert(block != nullptr); // Capacities says why.
        next_ = static_cast<std::byte*>(block) + size;
        left_ -= size;
        return block;
    }

    void do_deallocate(void*, std::size_t, std::size_t) override {}

    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override
    {
        return this == &other;
    }

    void* next_;
    std::size_t left_;
};

} // namespace

/// It lies at the start of its arena.
struct ndcm_cep_manager {
    ndcm_cep_manager(std::size_t size, const ndcm_cep_config& config)
        : arena{this + 1, size - sizeof *this},
          max_listeners{config.max_listeners},
          core{{.ca_guid = Guid{config.ca_guid},
                .random = [random = config.random,
                           context = config.context] { return random(context); },
                .memory = &arena,
                .max_endpoints = config.max_endpoints}}
    {}

    Arena arena;
    std::size_t max_listeners;
    detail::ManagerCore core;
};

namespace {

constexpr std::size_t most_c_endpoints = std::size_t{1} << 20U;
constexpr std::size_t most_c_listeners = 256;
constexpr std::uint64_t longest_us = std::uint64_t{1} << 53U;

/// Whether NDCM_CEP_ARENA_SIZE() is enough. A table is padded each time that it doubles.
constexpr bool fits(std::size_t endpoints, std::size_t listeners)
{
    const auto doublings = static_cast<std::size_t>(std::bit_width(endpoints)) + 4;
    const std::size_t padding = alignof(std::max_align_t) + (12 + listeners) * doublings * 4;
    return sizeof(ndcm_cep_manager) + padding + detail::Capacities{endpoints}.bytes(listeners) <=
           Manager::arena_size(endpoints, listeners);
}
static_assert(fits(1, 0) && fits(1, 1) && fits(1, most_c_listeners) && fits(2, most_c_listeners) &&
              fits(33, 1) && fits(most_c_endpoints, 1));

Duration duration_of(std::uint64_t us)
{
    return microseconds{static_cast<std::int64_t>(std::min(us, longest_us))};
}

Time time_of(std::uint64_t now)
{
    return Time{duration_of(now)};
}

std::uint64_t in_us(Duration duration)
{
    return static_cast<std::uint64_t>(std::chrono::ceil<microseconds>(duration).count());
}

ndcm_cep_result result_of(std::optional<Errc> error)
{
    return static_cast<ndcm_cep_result>(error.value_or(Errc{NDCM_CEP_OK}));
}

bool is_valid(const ndcm_cep_settings& c)
{
    return std::has_single_bit(c.mtu) && c.mtu >= 256 && c.mtu <= 4096 && c.ack_timeout <= 31 &&
           c.retry_count <= 7 && c.rnr_retry <= 7 && c.min_rnr_timer <= 31 &&
           c.response_timeout <= 31 && c.max_cm_retries <= 15 && c.first_retry_us != 0 &&
           c.answer_timeout_us != 0;
}

Settings settings_of(const ndcm_cep_settings& c)
{
    return {.max_depths = {c.max_init_depth, c.max_resp_res},
            .mtu = static_cast<Mtu>(std::countr_zero(c.mtu) - 7),
            .traffic_class = c.traffic_class,
            .ack_timeout = TimeoutCode{c.ack_timeout},
            .retry_count = c.retry_count,
            .rnr_retry = c.rnr_retry,
            .min_rnr_timer = RnrTimer{c.min_rnr_timer}};
}

Timing timing_of(const ndcm_cep_settings& c)
{
    return {.first_retry = duration_of(c.first_retry_us),
            .response_timeout = TimeoutCode{c.response_timeout},
            .max_retries = c.max_cm_retries,
            .answer_timeout = duration_of(c.answer_timeout_us)};
}

ndcm_cep_qp qp_of(const QpAttributes& qp)
{
    return {.state = static_cast<std::uint8_t>(qp.state),
            .remote_write = qp.remote_write,
            .remote_read = qp.remote_read,
            .remote_atomic = qp.remote_atomic,
            .dest_qpn = static_cast<std::uint32_t>(qp.dest_qpn),
            .rq_psn = static_cast<std::uint32_t>(qp.rq_psn),
            .path_mtu = static_cast<std::uint16_t>(to_bytes(qp.path_mtu)),
            .traffic_class = qp.traffic_class,
            .max_dest_rd_atomic = qp.max_dest_rd_atomic,
            .min_rnr_timer = static_cast<std::uint8_t>(qp.min_rnr_timer),
            .max_rd_atomic = qp.max_rd_atomic,
            .timeout = static_cast<std::uint8_t>(qp.timeout),
            .retry_cnt = qp.retry_cnt,
            .rnr_retry = qp.rnr_retry,
            .sq_psn = static_cast<std::uint32_t>(qp.sq_psn)};
}

ndcm_cep_result give(ndcm_cep_manager* manager, std::uint64_t now, ndcm_cep_endpoint endpoint,
                     const Input& input)
{
    return result_of(manager->core.handle(time_of(now), CommId{endpoint}, input));
}

/// `Call` is Connect or Accept.
template <class Call>
ndcm_cep_result give_offer(ndcm_cep_manager* manager, std::uint64_t now, ndcm_cep_endpoint endpoint,
                           const ndcm_cep_offer& offer)
{
    constexpr std::uint32_t low_24_bits = 0xff'ffff;
    if (offer.qpn < 2 || offer.qpn > low_24_bits) return NDCM_CEP_BAD_ARGUMENT;
    return give(manager, now, endpoint,
                Call{{Qpn{offer.qpn}, Psn{offer.psn & low_24_bits}, offer.srq},
                     {offer.init_depth, offer.resp_res},
                     detail::bytes_at(offer.data, offer.size)});
}

} // namespace

const char* ndcm_cep_result_text(ndcm_cep_result result)
{
    switch (result) {
    case NDCM_CEP_OK: return "success";
    case NDCM_CEP_BAD_ARGUMENT: return "a value is outside what cep.h allows";
    case NDCM_CEP_ARENA_TOO_SMALL: return "the arena is smaller than NDCM_CEP_ARENA_SIZE()";
    case NDCM_CEP_TABLE_FULL: return "all of max_endpoints or max_listeners are in use";
    case NDCM_CEP_EVENTS_WAITING: return "too many events are waiting to be taken";
    default: return detail::meaning_of(result).text;
    }
}

const char* ndcm_cep_ending_name(uint8_t ending)
{
    return name(Ending{ending})
        .data(); // NOLINT(bugprone-suspicious-stringview-data-usage): literals.
}

ndcm_cep_result ndcm_cep_init(void* arena, size_t size, const ndcm_cep_config* config,
                              ndcm_cep_manager** manager)
{
    if (config->ca_guid == 0 || config->random == nullptr || config->max_endpoints == 0 ||
        config->max_endpoints > most_c_endpoints || config->max_listeners > most_c_listeners)
        return NDCM_CEP_BAD_ARGUMENT;
    // The first test keeps the second from overflowing on 32 bits.
    const std::size_t each = Manager::arena_size(1, config->max_listeners) -
                             Manager::arena_size(0, config->max_listeners);
    if (config->max_endpoints > std::min(size, SIZE_MAX / 2) / each ||
        size < Manager::arena_size(config->max_endpoints, config->max_listeners))
        return NDCM_CEP_ARENA_TOO_SMALL;

    std::align(alignof(ndcm_cep_manager), sizeof(ndcm_cep_manager), arena, size);
    *manager = std::construct_at(static_cast<ndcm_cep_manager*>(arena), size, *config);
    return NDCM_CEP_OK;
}

ndcm_cep_settings ndcm_cep_default_settings()
{
    constexpr Settings settings;
    constexpr Timing timing;
    return {.max_init_depth = settings.max_depths.init_depth,
            .max_resp_res = settings.max_depths.resp_res,
            .mtu = 1024,
            .traffic_class = settings.traffic_class,
            .ack_timeout = static_cast<std::uint8_t>(settings.ack_timeout),
            .retry_count = settings.retry_count,
            .rnr_retry = settings.rnr_retry,
            .min_rnr_timer = static_cast<std::uint8_t>(settings.min_rnr_timer),
            .response_timeout = static_cast<std::uint8_t>(timing.response_timeout),
            .max_cm_retries = timing.max_retries,
            .first_retry_us = static_cast<std::uint32_t>(in_us(timing.first_retry)),
            .answer_timeout_us = in_us(timing.answer_timeout)};
}

// Endpoints

ndcm_cep_result ndcm_cep_listen(ndcm_cep_manager* manager, const ndcm_cep_address* address,
                                size_t backlog, const ndcm_cep_settings* settings)
{
    if (backlog == 0 || !is_valid(*settings)) return NDCM_CEP_BAD_ARGUMENT;
    if (manager->core.is_in_use(from_c(*address))) return NDCM_CEP_ADDRESS_IN_USE;
    if (manager->core.listener_count() == manager->max_listeners) return NDCM_CEP_TABLE_FULL;
    return result_of(manager->core.listen(from_c(*address), backlog, settings_of(*settings),
                                          timing_of(*settings)));
}

void ndcm_cep_stop_listening(ndcm_cep_manager* manager, uint64_t now,
                             const ndcm_cep_address* address)
{
    manager->core.stop_listening(time_of(now), from_c(*address));
}

ndcm_cep_endpoint ndcm_cep_take_request(ndcm_cep_manager* manager, const ndcm_cep_address* listener)
{
    const std::optional<CommId> request = manager->core.take_request(from_c(*listener));
    return static_cast<ndcm_cep_endpoint>(request.value_or(CommId{}));
}

ndcm_cep_result ndcm_cep_open(ndcm_cep_manager* manager, const ndcm_cep_path* ends,
                              const ndcm_cep_path* udp, const ndcm_cep_settings* settings,
                              ndcm_cep_endpoint* endpoint)
{
    const Path seen = from_c(*ends);
    if (!is_valid(*settings) || seen.local.ip.is_v4() != seen.remote.ip.is_v4() ||
        seen.local.ip.is_wildcard() || seen.remote.ip.is_wildcard() || seen.remote.port == 0)
        return NDCM_CEP_BAD_ARGUMENT;
    if (!manager->core.has_room_for_events()) return NDCM_CEP_EVENTS_WAITING;

    constexpr Address standard{.port = framing::standard_port};
    const std::optional<CommId> id =
        manager->core.open(seen, udp != nullptr ? from_c(*udp) : Path{standard, standard},
                           settings_of(*settings), timing_of(*settings));
    if (!id) return NDCM_CEP_TABLE_FULL;
    *endpoint = static_cast<ndcm_cep_endpoint>(*id);
    return NDCM_CEP_OK;
}

ndcm_cep_result ndcm_cep_connect(ndcm_cep_manager* manager, uint64_t now,
                                 ndcm_cep_endpoint endpoint, const ndcm_cep_offer* offer)
{
    return give_offer<Connect>(manager, now, endpoint, *offer);
}

ndcm_cep_result ndcm_cep_accept(ndcm_cep_manager* manager, uint64_t now, ndcm_cep_endpoint endpoint,
                                const ndcm_cep_offer* offer)
{
    return give_offer<Accept>(manager, now, endpoint, *offer);
}

ndcm_cep_result ndcm_cep_complete(ndcm_cep_manager* manager, uint64_t now,
                                  ndcm_cep_endpoint endpoint)
{
    return give(manager, now, endpoint, Complete{});
}

ndcm_cep_result ndcm_cep_reject(ndcm_cep_manager* manager, uint64_t now, ndcm_cep_endpoint endpoint,
                                const void* data, size_t size)
{
    return give(manager, now, endpoint, Reject{detail::bytes_at(data, size)});
}

ndcm_cep_result ndcm_cep_disconnect(ndcm_cep_manager* manager, uint64_t now,
                                    ndcm_cep_endpoint endpoint)
{
    return give(manager, now, endpoint, Disconnect{});
}

ndcm_cep_result ndcm_cep_qp_moved(ndcm_cep_manager* manager, uint64_t now,
                                  ndcm_cep_endpoint endpoint)
{
    return give(manager, now, endpoint, QpMoved{});
}

ndcm_cep_result ndcm_cep_qp_failed(ndcm_cep_manager* manager, uint64_t now,
                                   ndcm_cep_endpoint endpoint)
{
    return give(manager, now, endpoint, QpFailed{});
}

ndcm_cep_result ndcm_cep_first_data(ndcm_cep_manager* manager, uint64_t now,
                                    ndcm_cep_endpoint endpoint)
{
    return give(manager, now, endpoint, FirstData{});
}

void ndcm_cep_release(ndcm_cep_manager* manager, uint64_t now, ndcm_cep_endpoint endpoint)
{
    manager->core.release(time_of(now), CommId{endpoint});
}

ndcm_cep_result ndcm_cep_query(const ndcm_cep_manager* manager, ndcm_cep_endpoint endpoint,
                               ndcm_cep_status* status)
{
    const std::optional<Manager::View> view = manager->core.find(CommId{endpoint});
    if (!view) return NDCM_CEP_UNKNOWN_ENDPOINT;
    const EndpointState& state = view->endpoint;
    const auto& [data, depths] = state.peer_data_and_depths();
    *status = {.state = static_cast<std::uint8_t>(state.state()),
               .ending = static_cast<std::uint8_t>(state.ending()),
               .reject_reason =
                   static_cast<std::uint16_t>(state.reject_reason().value_or(RejectReason{})),
               .init_depth = static_cast<std::uint8_t>(depths.init_depth),
               .resp_res = static_cast<std::uint8_t>(depths.resp_res),
               .qpn = static_cast<std::uint32_t>(state.local_qp().qpn),
               .ends = to_c(view->ends),
               .data = reinterpret_cast<const std::uint8_t*>(data.bytes().data()),
               .size = data.bytes().size()};
    return NDCM_CEP_OK;
}

// Events, datagrams and time

bool ndcm_cep_poll_event(ndcm_cep_manager* manager, ndcm_cep_event* event)
{
    const std::optional<Event> next = manager->core.poll_event();
    if (!next) return false;
    *event =
        std::visit(detail::Overloaded{
                       [](const RequestWaiting& waiting) -> ndcm_cep_event {
                           return {.kind = NDCM_CEP_REQUEST, .listener = to_c(waiting.listener)};
                       },
                       [](const MoveQp& move) -> ndcm_cep_event {
                           return {.kind = NDCM_CEP_MOVE_QP,
                                   .endpoint = static_cast<ndcm_cep_endpoint>(move.endpoint),
                                   .qp = qp_of(move.attributes)};
                       },
                       [](const Told& told) -> ndcm_cep_event {
                           return {.kind = static_cast<std::uint8_t>(told.notice),
                                   .endpoint = static_cast<ndcm_cep_endpoint>(told.endpoint)};
                       },
                   },
                   *next);
    return true;
}

bool ndcm_cep_poll_datagram(ndcm_cep_manager* manager, ndcm_cep_datagram* datagram)
{
    const std::optional<Datagram> next = manager->core.poll_datagram();
    if (next) detail::fill(*datagram, next->path, next->mad);
    return next.has_value();
}

void ndcm_cep_receive(ndcm_cep_manager* manager, uint64_t now, const ndcm_cep_datagram* datagram)
{
    manager->core.receive(time_of(now), from_c(datagram->path),
                          std::as_bytes(std::span{datagram->mad}));
}

void ndcm_cep_advance(ndcm_cep_manager* manager, uint64_t now)
{
    manager->core.advance(time_of(now));
}

uint64_t ndcm_cep_next_deadline(const ndcm_cep_manager* manager)
{
    const Time due = manager->core.next_deadline().value_or(Time::max());
    return due > time_of(longest_us) ? UINT64_MAX : in_us(due.time_since_epoch());
}

ndcm_cep_counters ndcm_cep_read_counters(const ndcm_cep_manager* manager)
{
    const Counters& all = manager->core.counters();
    return {all.received,        all.malformed,  all.unmatched, all.backlog_full,
            all.duplicates,      all.refused,    all.sent,      all.retries,
            all.paced,           all.queue_full, all.timeouts,  all.half_open_evicted,
            all.timewait_evicted};
}
