// An id before its handshake: options, binding, listening and resolving.
#include <compat/verbs/cm/id.hpp>

#include <compat/verbs/settings.hpp>
#include <ndi/roce/fabric.hpp>

#include <cstring>

namespace ndcm::compat::verbs::cm {
namespace {

/// Linux's default for net.rdma_ucm.max_backlog.
constexpr int largest_backlog = 1024;
constexpr std::uint16_t default_pkey = 0xffff;

template <class Value>
Value value_in(cep::Bytes bytes)
{
    Value value{};
    require(bytes.size() == sizeof value, "the option has another size");
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

ibv_gid gid_of(const cep::IpAddress& ip)
{
    return std::bit_cast<ibv_gid>(ip.bytes);
}

cep::IpAddress loopback_like(const cep::IpAddress& ip)
{
    cep::IpAddress v6;
    v6.bytes.back() = 1;
    return ip.is_v4() ? cep::IpAddress::v4(127, 0, 0, 1) : v6;
}

} // namespace

void Id::set_option(int level, int option, cep::Bytes value)
{
    require(level == RDMA_OPTION_ID, "only RDMA_OPTION_ID has options", ENOSYS);
    switch (option) {
    case RDMA_OPTION_ID_TOS: options_.tos = value_in<std::uint8_t>(value); break;
    case RDMA_OPTION_ID_ACK_TIMEOUT:
        options_.ack_timeout = to_duration(
            cep::TimeoutCode{std::min<std::uint8_t>(value_in<std::uint8_t>(value), 31)});
        break;
    case RDMA_OPTION_ID_REUSEADDR: {
        const bool reuses = value_in<int>(value) != 0;
        require(stage_ == Stage::idle || (reuses && stage_ != Stage::listening),
                "the id is bound already");
        reuses_address_ = reuses;
        break;
    }
    case RDMA_OPTION_ID_AFONLY:
        require(stage_ <= Stage::bound, "the id is in use already");
        is_ipv6_only_ = value_in<int>(value) != 0;
        break;
    default: refuse(ENOSYS, "there is no option {}", option);
    }
}

/// What this id serves if it is bound to `local`.
ndi::Address Id::served(ndi::Address local) const
{
    if (is_ipv6_only_ && local.ip == cep::IpAddress{}) local.scope = cep::Address::ipv6_only;
    return local;
}

/// Whether this id, bound to `local`, and `other` would have an address in common.
bool Id::overlaps(const ndi::Address& local, const Id& other) const
{
    return served(local).covers(other.local_) || other.served(other.local_).covers(local);
}

void Id::bind(const ndi::Address& local)
{
    require(stage_ == Stage::idle, "the id is bound already");
    ndi::cm::Runtime& runtime = library_.stack.runtime();
    if (!local.ip.is_wildcard()) std::ignore = runtime.open(local, ndi::Fabric::roce);
    if (local.port != 0) require_free(local);
    // A socket keeps the port from other processes.
    socket_ = ndi::roce::agent_of(runtime).sockets().at(served(local));
    port_ = library_.ports.emplace(socket_->address().port, this);
    set_local(local.with_port(socket_->address().port));
    stage_ = Stage::bound;
}

void Id::require_free(const ndi::Address& local) const
{
    for (auto [entry, last] = library_.ports.equal_range(local.port); entry != last; ++entry) {
        const Id& other = *entry->second;
        const bool is_shared = reuses_address_ && other.reuses_address_ && !other.listener_;
        if (is_shared || !overlaps(local, other)) continue;
        const bool has_wildcard = local.ip.is_wildcard() || other.local_.ip.is_wildcard();
        refuse(has_wildcard ? EADDRNOTAVAIL : EADDRINUSE, "another id is bound to {}",
               other.local_);
    }
}

void Id::set_local(const ndi::Address& local)
{
    local_ = local;
    route.addr.src_storage = local.to_sockaddr();
    if (local.ip.is_wildcard()) return;
    verbs = library_.verbs;
    if (pd == nullptr) pd = library_.pd;
    port_num = 1;
    route.addr.addr.ibaddr.sgid = gid_of(local.ip);
    route.addr.addr.ibaddr.pkey = default_pkey;
}

void Id::set_peer(const ndi::Address& peer)
{
    peer_ = peer;
    route.addr.dst_storage = peer.to_sockaddr();
    route.addr.addr.ibaddr.dgid = gid_of(peer.ip);
}

void Id::set_path(cep::Mtu mtu)
{
    path_ = {.dgid = gid_of(peer_.ip),
             .sgid = gid_of(local_.ip),
             .hop_limit = 64,
             .traffic_class = options_.tos.value_or(0),
             .reversible = 1,
             .numb_path = 1,
             .pkey = default_pkey,
             .mtu = static_cast<std::uint8_t>(mtu)};
    route.path_rec = &path_;
    route.num_paths = 1;
}

void Id::listen(int backlog)
{
    if (stage_ == Stage::idle) bind({{cep::IpAddress::v4(0, 0, 0, 0)}});
    // Linux takes the backlog even from a call that it refuses.
    backlog_ = static_cast<std::size_t>(backlog <= 0 ? largest_backlog
                                                     : std::min(backlog, largest_backlog));
    require(stage_ == Stage::bound, "the id is in use already");

    for (auto [entry, last] = library_.ports.equal_range(local_.port); entry != last; ++entry) {
        const Id& other = *entry->second;
        require(&other == this || !overlaps(local_, other), "another id is bound to the port",
                EADDRINUSE);
    }
    listener_.emplace(*this, served(local_), backlog_);
    socket_.reset();
    stage_ = Stage::listening;
}

void Id::resolve_address(const std::optional<ndi::Address>& source, ndi::Address peer)
{
    require(stage_ <= Stage::bound, "the id is in use already");
    if (stage_ == Stage::idle && source && source->port != 0) bind(*source);
    const std::optional<ndi::Address> wish = stage_ == Stage::bound ? local_ : source;
    require(!wish || wish->ip.is_v4() == peer.ip.is_v4(), "the two addresses differ in family");

    ndi::cm::Runtime& runtime = library_.stack.runtime();
    const bool has_source = wish && !wish->ip.is_wildcard();
    if (has_source) std::ignore = runtime.open(*wish, ndi::Fabric::roce);
    if (peer.ip.is_wildcard()) peer.ip = has_source ? wish->ip : loopback_like(peer.ip);

    ndi::Address found;
    try {
        found =
            runtime.route_to(peer, has_source ? std::optional{wish->with_port(0)} : std::nullopt)
                .source;
    } catch (const ndi::Error& error) {
        const int number = failed(error);
        return raise(RDMA_CM_EVENT_ADDR_ERROR,
                     error.failure().has_no_route ? -ENETUNREACH : -number);
    }
    raise(RDMA_CM_EVENT_ADDR_RESOLVED);
    // An initiator's port only names it. Its packets leave from the socket that all share.
    set_local(
        found.with_port(port_ ? local_.port : ndi::roce::agent_of(runtime).next_source_port()));
    set_peer(peer);
    socket_.reset();
    stage_ = Stage::has_address;
}

void Id::resolve_route()
{
    require(stage_ == Stage::has_address, "it must follow rdma_resolve_addr()");
    const cep::Mtu mtu = library_.stack.runtime().route_to(peer_, local_.with_port(0)).mtu;
    // A route to this machine carries more than the port, and the peer may refuse that.
    options_.mtu = std::min(options_.mtu, ndi::os::mtu_of(Settings::get().interface()));
    raise(RDMA_CM_EVENT_ROUTE_RESOLVED);
    set_path(std::min(mtu, options_.mtu));
    stage_ = Stage::has_route;
}

} // namespace ndcm::compat::verbs::cm
