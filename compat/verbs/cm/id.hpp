#pragma once

#include <compat/verbs/cm/call.hpp>
#include <compat/verbs/cm/channel.hpp>
#include <compat/verbs/cm/listener.hpp>
#include <ndi/roce/id.hpp>

namespace ndcm::compat::verbs::cm {

/// An rdma_cm_id. Its calls throw where Linux's fail.
class Id final : public rdma_cm_id, public ndi::ListHook, ndi::cm::Id::Owner, ndi::Pinned {
public:
    Id(std::shared_ptr<Channel> its_events, void* its_context);
    virtual ~Id();

    // These need no lock.
    void lock() { library_.lock(); }
    void unlock() { library_.unlock(); }
    [[nodiscard]] Library& library() const { return library_; }

    // Events, in id.cpp

    [[nodiscard]] const std::shared_ptr<Channel>& events() const { return events_; }

    /// Its events go to `other` from now on, with those that wait.
    void move_to(std::shared_ptr<Channel> other);

    /// The program has fetched an event of this id's, or has acknowledged one.
    void on_fetched(Event& fetched);
    void on_acknowledged();

    /// Lets go of the lock while it waits.
    void await_acknowledgements();

    /// Ends its connection or its listening, and drops the events that wait.
    void close();

    // Addresses, in id_address.cpp

    void set_option(int level, int option, cep::Bytes value);
    void bind(const ndi::Address& local);
    void listen(int backlog);
    void resolve_address(const std::optional<ndi::Address>& source, ndi::Address peer);
    void resolve_route();

    [[nodiscard]] bool has_room_for_request() const { return waiting_requests_ < backlog_; }

    // The handshake, in id_handshake.cpp. `param` may be null.

    void on_request(const std::shared_ptr<ndi::cm::Id>& request);
    void connect(const rdma_conn_param* param);
    void reject(cep::Bytes data);
    void notify_established();
    void disconnect();

    /// After each of these two, the REP or the RTU waits for finish_moves(). As on Linux, an
    /// accept with too much data rejects, and then returns false.
    [[nodiscard]] bool accept(const rdma_conn_param* param);
    void complete();
    void finish_moves(bool succeeded);

    /// As rdma_init_qp_attr(). Returns the mask.
    [[nodiscard]] int qp_attributes(ibv_qp_attr& attributes) const;

    /// Whether a connect or a request has reached it.
    [[nodiscard]] bool has_connection() const { return connection_ != nullptr; }

    // These are the calling thread's, and need no lock.
    bool is_synchronous = false;
    std::optional<ibv_qp_init_attr> qp_for_requests; // From rdma_create_ep().

private:
    enum class Stage : std::uint8_t { idle, bound, listening, has_address, has_route, connecting };

    [[nodiscard]] std::unique_ptr<Event> make_event(rdma_cm_event_type type, int status = 0);
    void raise(rdma_cm_event_type type, int status = 0) { events_->add(make_event(type, status)); }

    [[nodiscard]] ndi::Address served(ndi::Address local) const;
    [[nodiscard]] bool overlaps(const ndi::Address& local, const Id& other) const;
    void require_free(const ndi::Address& local) const;
    void set_local(const ndi::Address& local);
    void set_peer(const ndi::Address& peer);
    void set_path(cep::Mtu mtu);

    [[nodiscard]] const cep::EndpointState& endpoint() const;
    [[nodiscard]] cep::LocalQp local_qp(const rdma_conn_param* param) const;
    [[nodiscard]] std::shared_ptr<ndi::cm::Id> new_connection() const;
    void send_request(const std::shared_ptr<ndi::cm::Id>& connection, const cep::Connect& call);
    void repeat_request();
    void adopt(const std::shared_ptr<ndi::cm::Id>& connection);
    void handle(const cep::Input& call);
    void describe_peer(Event& made) const;
    void add_route();
    void drop_route();
    void on_notice(cep::Notice notice) override;
    void on_cause() override {}
    void on_closed();
    void report_ending();

    Library& library_;
    std::shared_ptr<Channel> events_;
    std::size_t unacknowledged_ = 0;

    Stage stage_ = Stage::idle;
    ndi::Address local_;
    ndi::Address peer_;
    ibv_sa_path_rec path_{};
    ndi::Options options_ = library_.stack.options();
    bool reuses_address_ = false;
    bool is_ipv6_only_ = false;
    ndi::roce::Socket socket_; // Holds its port until it listens or resolves an address.
    std::optional<decltype(Library::ports)::iterator> port_;

    std::optional<Listener> listener_;
    std::size_t backlog_ = 0;
    std::size_t waiting_requests_ = 0;

    std::shared_ptr<ndi::roce::Id> connection_;
    cep::Psn psn_{library_.random.bits24()};
    std::optional<decltype(Stack::routes)::iterator> route_;
    bool hears_events_ = true; // A request does not until it is accepted.
    bool has_disconnected_ = false;
    std::optional<cep::Connect> request_to_repeat_;
    cep::PrivateData request_data_; // That one's.
    ndi::os::Timer repeat_{library_.stack.runtime(), [this] { repeat_request(); }};
    ndi::os::Timer timewait_{library_.stack.runtime(),
                             [this] { raise(RDMA_CM_EVENT_TIMEWAIT_EXIT); }};
};

/// Throws if it is null or inherited.
inline Id& id_of(rdma_cm_id* id)
{
    Id& ours = static_cast<Id&>(required(id));
    ours.library().check_not_inherited();
    return ours;
}

/// Moves the id's QP, if it has one, to each of `states` with what rdma_init_qp_attr() gives. It
/// needs no lock. False, with errno, if a move fails.
[[nodiscard]] bool move_qp(Id& id, std::initializer_list<ibv_qp_state> states);

/// The end of a call that raises an event. For a synchronous id it waits for that, leaves it in
/// `id->event`, and fails with it. It needs no lock.
[[nodiscard]] int await_result(rdma_cm_id* id);

} // namespace ndcm::compat::verbs::cm
