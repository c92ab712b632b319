#pragma once

#include <ndi/base/operation.hpp>
#include <ndi/cm/id.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/container/small_vector.hpp>

#include <variant>

namespace ndcm::ndi::cm {

/// Those of a connector's own QP.
[[nodiscard]] verbs::QpParts qp_parts(const Options& options);

/// What is behind a Connector: its operations, its deadlines and its QP, over an Id of either
/// fabric. The Id has the connection's state.
///
/// Only handles own it, and never let go under a lock. Its destructor takes the context lock.
class Connection final : Id::Owner, Pinned {
public:
    using Executor = boost::asio::any_io_executor;
    using MakeQp = std::function<std::shared_ptr<verbs::Qp>(verbs::SourceAddress&)>;

    /// What to send, and how far to go.
    struct Request {
        std::variant<Address, std::string> peer;
        cep::Depths depths;
        std::vector<std::byte> data;
        bool complete = false;
    };

    /// `request` is an id from a ListenId, or null for the active side, which needs no lock.
    Connection(Runtime& runtime, Executor executor, const Options& options,
               std::shared_ptr<Id> request = {});
    virtual ~Connection();

    /// The context lock. Taking it also acts on the QP's events, so that what the connection says
    /// is never behind what its requests have shown.
    void lock();
    void unlock() { runtime_->unlock(); }

    /// As Connector::move_to(), which then has the result. It takes each Runtime's lock in turn.
    [[nodiscard]] static std::shared_ptr<Connection> move(std::shared_ptr<Connection> request,
                                                          Runtime& to, const Executor& executor);

    /// Throws unless a request can move from one to the other. It needs no lock.
    static void check_same_machine(const Runtime& from, const Runtime& to);

    // These two need no lock.
    [[nodiscard]] Runtime& runtime() const { return *runtime_; }
    [[nodiscard]] const Executor& executor() const { return executor_; }

    // As Connector's. The operations report through `done`; the others throw.
    void bind(const Address& local);
    void attach(std::shared_ptr<verbs::Qp> qp);
    /// Attaches what `make` gives, as soon as the source address is known.
    void attach_made_by(MakeQp make);
    [[nodiscard]] error_code post_receive(std::uint64_t context, const SgeList& buffers);
    void connect(Request request, const Pending<>& done);
    void complete(cep::Complete call, const Pending<>& done);
    void accept(cep::Depths depths, cep::Bytes data, const Pending<>& done);
    bool reject(cep::Bytes data);
    void disconnect(const Pending<>& done);
    void wait(const Pending<>& done);
    void cancel();
    void close();

    [[nodiscard]] cep::State state() const;
    [[nodiscard]] cep::Path ends() const;
    [[nodiscard]] cep::PeerDataAndDepths peer_data_and_depths() const;
    [[nodiscard]] QpCounters counters() const;
    [[nodiscard]] const Failure& last_failure() const { return failure_; }
    [[nodiscard]] std::shared_ptr<verbs::SourceAddress> source() const;
    [[nodiscard]] std::shared_ptr<verbs::Qp> qp();

private:
    /// Once the caller has seen our QP it may have posted to it, so it can no longer be replaced.
    enum class QpOwner : std::uint8_t { us, us_and_seen, caller };

    /// A connect in progress.
    struct Connect {
        Request request;
        std::vector<Address> untried;
        std::optional<Failure> best_failure;
        std::shared_ptr<Runtime::Lookup> lookup; // While a name is being looked up.
    };

    // connection_connect.cpp: from a name to a request
    void connect_step(const auto& step);
    void look_up(const std::string& name);
    void try_next_address();
    void try_address(const Address& peer);
    void send_request(const Address& peer);
    bool try_again(const Failure& failure);

    // connection.cpp
    [[nodiscard]] Phase phase() const { return id_ ? id_->phase() : Phase::address; }
    [[nodiscard]] bool was_established() const { return id_ && id_->was_established(); }
    [[nodiscard]] bool has_ended_in(Phase ended) const;
    [[nodiscard]] Failure wrong_state(std::string_view call) const;

    /// It needs no memory, as a close must not fail.
    [[nodiscard]] Failure cancelled() const { return {aborted(), phase(), "cancelled"}; }

    [[nodiscard]] Failure ending() const noexcept;
    void adopt(std::shared_ptr<Id> id);
    void check_can_attach() const;
    void ensure_qp(verbs::SourceAddress& source);
    void post_early_receives(verbs::Qp& qp);
    void flush_own_qp();
    [[nodiscard]] std::optional<cep::Time> after(cep::Duration time) const;
    void trace_ending(const Failure& ending);
    void handle(const cep::Input& input);
    void offer(const cep::Input& call, cep::Depths wish);
    void begin_handshake(const Pending<>& done);
    void end_handshake(const Failure& failure = {});
    void abandon_handshake();
    void finish(const Pending<>& done, const Failure& failure = {});
    void finish_disconnects(const Failure& failure);
    void finish_waits(const Failure& ending);
    void on_deadline();
    void on_notice(cep::Notice notice) override;
    void on_cause() override;
    void on_established();
    void keep_alive();
    void on_closed();

    std::shared_ptr<Runtime> runtime_;
    Executor executor_;
    Options options_;
    BusyPollOption busy_poll_{*runtime_, options_};
    std::shared_ptr<verbs::SourceAddress> source_; // From bind() or attach().
    std::uint16_t source_port_ = 0;
    std::shared_ptr<verbs::Qp> qp_;
    MakeQp make_attached_qp_;
    std::vector<std::pair<std::uint64_t, SgeList>> early_receives_; // Posted before there was a QP.
    QpOwner qp_owner_ = QpOwner::us;
    bool lacked_resources_ = false; // For its QP, at the last try.
    bool closed_ = false;           // By close().
    std::shared_ptr<Id> id_;
    std::optional<Connect> connect_;
    cep::Depths wish_;

    Pending<> handshake_;
    boost::container::small_vector<Pending<>, 1> disconnects_;
    WaitList<Unconditional> waits_;
    os::Timer deadline_{*runtime_, [this] { on_deadline(); }};
    os::Timer keepalive_{*runtime_, [this] { keep_alive(); }};
    std::optional<cep::Duration> expired_after_;
    Failure failure_;
};

} // namespace ndcm::ndi::cm
