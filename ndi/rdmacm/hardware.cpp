#include <ndi/rdmacm/hardware.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/detail/workers.hpp>
#include <ndi/rdmacm/qp.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

/// To librdmacm 255 means "the device's limit".
std::uint32_t explicit_depth(int limit)
{
    return static_cast<std::uint32_t>(std::clamp(limit, 0, 254));
}

} // namespace

Gid to_gid(const ibv_gid_entry& entry)
{
    if (entry.gid_type == IBV_GID_TYPE_IB) return {entry.gid_index, "IB"};
    return {entry.gid_index, entry.gid_type == IBV_GID_TYPE_ROCE_V1 ? "RoCE v1" : "RoCE v2"};
}

Hardware::Hardware(detail::Runtime& runtime, const ibv_context& library, Id sentinel)
    : Nic{runtime},
      name_{ibv_get_device_name(library.device)},
      library_context_{library},
      sentinel_{std::move(sentinel)},
      context_{own(ibv_open_device(library.device), ibv_close_device, "open the RDMA device")},
      channel_{own(ibv_create_comp_channel(context_.get()), ibv_destroy_comp_channel,
                   "create a completion channel", context_)},
      abilities_{probe_abilities(*context_, runtime.wants_paging().value_or(false))},
      async_events_{*this, *context_},
      settle_soon_{runtime, [this] { settle_qps(); }}
{
    settings_.max_depths = {explicit_depth(abilities_.attributes.max_qp_init_rd_atom),
                            explicit_depth(abilities_.attributes.max_qp_rd_atom)};
    if (has(Quirk::moves_qp_itself)) {
        // librdmacm's length has 8 bits, and MPA spends 4 bytes of that on the depths.
        settings_.handshake = cep::Handshake::iwarp;
        settings_.max_data = {251, 251, 251};
    }

    make_non_blocking(channel_->fd);
    completion_events_.emplace(runtime, channel_->fd, [this] { on_completion_events(); });
}

std::shared_ptr<detail::Domain> Hardware::create_domain()
{
    return std::make_shared<Domain>(*this);
}

std::shared_ptr<detail::Cq> Hardware::create_cq(std::size_t capacity, bool shared)
{
    return std::make_shared<Cq>(*this, capacity, shared);
}

const std::shared_ptr<ibv_context>& Hardware::context() const
{
    check_present();
    return context_;
}

ibv_port_attr Hardware::port(std::uint8_t number) const
{
    ibv_port_attr port{};
    if (errno = ibv_query_port(context().get(), number, &port); errno != 0)
        fail_in_verbs("query the RDMA device's port");
    return port;
}

bool Hardware::is_port_down(std::uint8_t number) const
{
    const auto is_down = [&] {
        ibv_port_attr port{};
        return context_ && ibv_query_port(context_.get(), number, &port) == 0 &&
               port.state != IBV_PORT_ACTIVE;
    };
    if (has(Quirk::stale_port_state)) is_down(); // This waits for the change.
    return is_down();
}

std::vector<ibv_gid_entry> Hardware::gids() const
{
    if (was_removed() || has(Quirk::runs_over_tcp)) return {};
    // The call fails if those in use do not fit, and also if it is offered 64 KiB.
    std::vector<ibv_gid_entry> entries(2000);
    const ssize_t count = ibv_query_gid_table(context_.get(), entries.data(), entries.size(), 0);
    entries.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return entries;
}

void Hardware::remove()
{
    if (was_removed()) return;
    const auto keep_alive = shared_from_this();
    close();
    on_removed(name_);
    detail::run_elsewhere([library = library_context_] { library.release(); });
}

void Hardware::on_fork()
{
    if (was_removed()) return;
    close();
    on_lost(detail::forked());
}

void Hardware::close()
{
    async_events_.close();
    completion_events_.reset();
    channel_.reset();
    context_.reset();
    sentinel_.reset();
}

bool Hardware::free_idle_bounces()
{
    bool has_freed = false;
    for (Domain* domain : domains) has_freed = domain->bounces().free_idle() || has_freed;
    return has_freed;
}

void Hardware::on_port_change(std::uint8_t port_number, bool is_up)
{
    for (detail::Observer& observer : observers()) observer.on_port(port_number, is_up);
    if (is_up || !has(Quirk::stops_qps_with_port)) return;
    std::vector<std::uint32_t> numbers; // One QP's failure may be the end of others.
    numbers.reserve(qps.size());
    for (const auto& entry : qps) numbers.push_back(entry.first);
    for (const std::uint32_t number : numbers) {
        if (const auto qp = qps.find(number); qp != qps.end()) qp->second->on_port_down();
    }
}

void Hardware::on_completion_events()
{
    const auto keep_alive = shared_from_this();
    ibv_cq* signalled = nullptr;
    void* unused = nullptr;
    // So many at a time, so that a stream of completions does not starve the rest of the executor.
    for (int round = 0;
         round < 64 && channel_ && ibv_get_cq_event(channel_.get(), &signalled, &unused) == 0;
         ++round) {
        ibv_ack_cq_events(signalled, 1);
        if (const auto cq = cqs.find(signalled); cq != cqs.end()) cq->second->on_event();
    }
}

void Hardware::settle_qps()
{
    while (!unsettled.empty()) {
        Unsettled& qp = unsettled.front();
        unsettled.pop_front();
        qp.settle();
    }
}

void Hardware::settle_qps_soon()
{
    if (!unsettled.empty()) settle_soon_.set(detail::now());
}

} // namespace ndcm::ndi::rdmacm
