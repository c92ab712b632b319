// From an id's calls to its Endpoint, and from that one's notices to events.
#include <compat/verbs/cm/id.hpp>

#include <ndi/cm/explain.hpp>
#include <ndi/qp_attr.hpp>

namespace ndcm::compat::verbs::cm {
namespace {

using cep::State;

/// A request that finds no listener is repeated once, after this long. Some servers listen only
/// after they have told the client to connect, as perftest's does. Across a network they win that
/// race, but here they may be waiting for the processor that the client has.
constexpr std::chrono::milliseconds time_to_listen{100};

cep::Bytes data_in(const rdma_conn_param* param)
{
    if (param == nullptr || param->private_data == nullptr) return {};
    return {static_cast<const std::byte*>(param->private_data), param->private_data_len};
}

/// 255 and a null `param` stand for the `most` that can be had.
cep::Depths depths_in(const rdma_conn_param* param, cep::Depths most)
{
    if (param == nullptr) return most;
    const auto chosen = [](std::uint32_t depth, std::uint32_t limit) {
        return depth == RDMA_MAX_INIT_DEPTH ? limit : depth;
    };
    return {chosen(param->initiator_depth, most.init_depth),
            chosen(param->responder_resources, most.resp_res)};
}

/// A null `param` means 7.
std::uint8_t retries_in(const rdma_conn_param* param, std::uint8_t rdma_conn_param::* count)
{
    return std::min<std::uint8_t>(param != nullptr ? param->*count : 7, 7);
}

/// Linux has one errno for all that an Endpoint refuses.
void require_taken(std::error_code error)
{
    if (error) refuse(EINVAL, "{}", error.message());
}

void set_data(Event& event, const cep::PrivateData& data, std::size_t padded_size)
{
    std::array<std::byte, cep::PrivateData::capacity> padded{};
    std::ranges::copy(data.bytes(), padded.begin());
    event.data.assign(std::span{padded}.first(padded_size));
    event.param.conn.private_data = event.data.bytes().data();
    event.param.conn.private_data_len = static_cast<std::uint8_t>(padded_size);
}

} // namespace

const cep::EndpointState& Id::endpoint() const
{
    require(has_connection(), "the id has no connection");
    return connection_->endpoint();
}

cep::LocalQp Id::local_qp(const rdma_conn_param* param) const
{
    if (qp != nullptr) return {cep::Qpn{qp->qp_num}, psn_, qp->srq != nullptr};
    require(param != nullptr, "an id without a QP needs an rdma_conn_param");
    return {cep::Qpn{param->qp_num & 0xff'ffffU}, psn_, param->srq != 0};
}

void Id::adopt(const std::shared_ptr<ndi::cm::Id>& connection)
{
    if (connection_) connection_->set_owner(nullptr);
    connection_ = std::static_pointer_cast<ndi::roce::Id>(connection);
    connection_->set_owner(this);
    stage_ = Stage::connecting;
}

void Id::handle(const cep::Input& call)
{
    require(has_connection(), "the id has no connection");
    require_taken(connection_->handle(call));
}

// Calls

void Id::connect(const rdma_conn_param* param)
{
    require(stage_ == Stage::has_route, "it must follow rdma_resolve_route()");
    const cep::LocalQp ours = local_qp(param);
    options_.retry_count = retries_in(param, &rdma_conn_param::retry_count);
    options_.rnr_retry = retries_in(param, &rdma_conn_param::rnr_retry_count);

    const std::shared_ptr<ndi::cm::Id> made = new_connection();
    cep::Connect call{ours, depths_in(param, made->endpoint().settings().max_depths),
                      data_in(param)};
    send_request(made, call);
    request_data_.assign(call.data);
    call.data = request_data_.bytes();
    request_to_repeat_ = call;
}

std::shared_ptr<ndi::cm::Id> Id::new_connection() const
{
    ndi::cm::Runtime& runtime = library_.stack.runtime();
    return runtime.provider(ndi::Fabric::roce)
        .create_id(*runtime.open(local_, ndi::Fabric::roce), local_.port, peer_, options_);
}

void Id::send_request(const std::shared_ptr<ndi::cm::Id>& connection, const cep::Connect& call)
{
    require_taken(connection->handle(call));
    adopt(connection);
    finish_moves(true); // The program's QP is in INIT by now, or does not exist yet.
}

void Id::repeat_request()
{
    const cep::Connect call = *std::exchange(request_to_repeat_, std::nullopt);
    if (to_errno([&] { send_request(new_connection(), call); }) != 0) report_ending();
}

bool Id::accept(const rdma_conn_param* param)
{
    const cep::Accept call{local_qp(param),
                           depths_in(param, endpoint().peer_data_and_depths().depths),
                           data_in(param), retries_in(param, &rdma_conn_param::rnr_retry_count)};
    const std::error_code error = connection_->handle(call);
    if (error == cep::Errc::private_data_too_long) {
        reject({});
        return false;
    }
    require_taken(error);
    hears_events_ = true;
    return true;
}

void Id::complete()
{
    handle(cep::Complete{});
}

void Id::finish_moves(bool succeeded)
{
    const auto is_pending = [this] {
        const State state = connection_->state();
        return state == State::req_pending || state == State::rep_pending ||
               state == State::rtu_pending;
    };
    while (is_pending()) succeeded ? handle(cep::QpMoved{}) : handle(cep::QpFailed{});
}

void Id::reject(cep::Bytes data)
{
    handle(cep::Reject{data});
}

void Id::notify_established()
{
    require(endpoint().state() != State::established, "the id is connected already", EISCONN);
    require(endpoint().state() == State::rep_sent, "the id has not accepted");
    handle(cep::FirstData{});
}

void Id::disconnect()
{
    const State state = endpoint().state();
    if (state == State::established || state == State::dreq_rcvd) connection_->disconnect();
}

int Id::qp_attributes(ibv_qp_attr& attributes) const
{
    require(verbs != nullptr, "the id has no device yet");
    const ibv_qp_state wanted = attributes.qp_state;
    cep::QpAttributes ours{.state = cep::QpState::init}; // It has no rights before a handshake.
    if (connection_) {
        require(connection_->state() < State::dreq_sent || repeat_.is_set(),
                "the connection has ended");
        require(wanted == IBV_QPS_INIT ||
                    (route_ && (wanted == IBV_QPS_RTR || wanted == IBV_QPS_RTS)),
                "the handshake has no attributes for that state yet");
        ours = endpoint().qp_attributes();
        ours.state = static_cast<cep::QpState>(wanted);
        ours.rq_psn = psn_; // A request's Endpoint learns it only from the accept.
        // RDMA_OPTION_ID_ACK_TIMEOUT holds for the id's own QP, whatever the request said.
        if (options_.ack_timeout) ours.timeout = cep::timeout_code(*options_.ack_timeout);
    }

    auto [found, mask] = ndi::native::to_verbs(ours, {.peer = {.gid = peer_.ip}});
    attributes = found;
    attributes.qp_state = wanted;
    // Linux gives the rights only for INIT, which librdmacm repeats before RTR.
    return ours.state == cep::QpState::rtr ? mask & ~IBV_QP_ACCESS_FLAGS : mask;
}

// Events

void Id::on_request(const std::shared_ptr<ndi::cm::Id>& request)
{
    std::unique_ptr<Event> made = make_event(RDMA_CM_EVENT_CONNECT_REQUEST);
    made->request = std::make_unique<Id>(events_, context);
    Id& passive = *made->request;
    made->id = &passive;
    made->listen_id = this;

    passive.hears_events_ = false;
    passive.options_.tos = options_.tos;
    passive.adopt(request);
    passive.set_local(request->ends().local);
    passive.set_peer(request->ends().remote);
    passive.set_path(request->endpoint().qp_attributes().path_mtu);
    passive.add_route();
    passive.describe_peer(*made);
    events_->add(std::move(made));
    ++waiting_requests_;
}

/// For the event of a request or a reply.
void Id::describe_peer(Event& made) const
{
    const cep::EndpointState& ours = endpoint();
    const cep::Depths depths = mirrored(ours.peer_wish());
    const bool is_request = connection_->side() == cep::Side::passive;
    made.param.conn = {.responder_resources = static_cast<std::uint8_t>(depths.resp_res),
                       .initiator_depth = static_cast<std::uint8_t>(depths.init_depth),
                       .retry_count = is_request ? ours.qp_attributes().retry_cnt : std::uint8_t{},
                       .rnr_retry_count = ours.qp_attributes().rnr_retry,
                       .srq = ours.peer_has_srq() ? std::uint8_t{1} : std::uint8_t{},
                       .qp_num = static_cast<std::uint32_t>(ours.qp_attributes().dest_qpn)};
    const cep::DataLimits& sizes = ours.settings().max_data;
    set_data(made, ours.peer_data_and_depths().data, is_request ? sizes.request : sizes.reply);
}

void Id::add_route()
{
    route_ = library_.stack.routes.emplace(std::pair{peer_.ip, endpoint().qp_attributes().dest_qpn},
                                           connection_->route());
}

void Id::drop_route()
{
    if (route_) library_.stack.routes.erase(*std::exchange(route_, std::nullopt));
}

void Id::on_notice(cep::Notice notice)
{
    switch (notice) {
    case cep::Notice::request: break;
    case cep::Notice::reply: {
        add_route();
        std::unique_ptr<Event> made = make_event(RDMA_CM_EVENT_CONNECT_RESPONSE);
        describe_peer(*made);
        events_->add(std::move(made));
        break;
    }
    case cep::Notice::established:
        if (connection_->side() == cep::Side::passive) raise(RDMA_CM_EVENT_ESTABLISHED);
        break;
    case cep::Notice::disconnect:
        has_disconnected_ = true;
        raise(RDMA_CM_EVENT_DISCONNECTED);
        break;
    case cep::Notice::closed: on_closed(); break;
    }
}

void Id::on_closed()
{
    drop_route();
    // An event's status says little, so the trace has the cause.
    connection_->trace(ndi::TraceCode::closed, [&] {
        const ndi::Failure why = ndi::cm::explain_ending(*connection_, std::nullopt);
        return why.code ? why.message : "disconnected";
    });
    if (request_to_repeat_ && endpoint().reject_reason() == cep::RejectReason::invalid_service_id)
        return repeat_.set_after(time_to_listen);
    if (hears_events_) report_ending();
}

void Id::report_ending()
{
    const cep::Ending ending = endpoint().ending();
    const std::optional<ndi::Failure>& cause = connection_->cause();
    const bool has_peer_gone =
        ndi::cm::explain_ending(*connection_, std::nullopt).code == ndi::Errc::peer_gave_up;

    if (connection_->was_established() || ending == cep::Ending::peer_disconnected) {
        if (!has_disconnected_)
            raise(RDMA_CM_EVENT_DISCONNECTED, ending == cep::Ending::timed_out ? -ETIMEDOUT : 0);
        timewait_.set_after(to_duration(endpoint().qp_attributes().timeout));
    } else if (ending == cep::Ending::peer_rejected || has_peer_gone) {
        // For a process that has gone, its kernel would have rejected.
        const bool is_own = ending != cep::Ending::peer_rejected;
        const auto reason = is_own ? cep::RejectReason::consumer : *endpoint().reject_reason();
        std::unique_ptr<Event> made = make_event(RDMA_CM_EVENT_REJECTED, static_cast<int>(reason));
        set_data(*made, is_own ? cep::PrivateData{} : endpoint().peer_data_and_depths().data,
                 endpoint().settings().max_data.reject);
        events_->add(std::move(made));
    } else if (ending == cep::Ending::timed_out) {
        raise(RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
    } else if (cause) {
        raise(RDMA_CM_EVENT_UNREACHABLE, -EHOSTUNREACH);
    }
}

} // namespace ndcm::compat::verbs::cm
