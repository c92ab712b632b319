#pragma once

#include <cep/endpoint.hpp>
#include <cep/timing.hpp>
#include <ndi/cm/runtime.hpp>
#include <ndi/options.hpp>
#include <ndi/verbs/qp.hpp>

namespace ndcm::ndi::cm {

/// A device's own settings, tuned by `options`.
inline cep::Settings tuned(cep::Settings settings, const Options& options)
{
    settings.max_depths = lowered(settings.max_depths, options.max_depths);
    settings.mtu = std::min(settings.mtu, options.mtu);
    settings.traffic_class = options.tos.value_or(settings.traffic_class);
    settings.retry_count = options.retry_count.value_or(settings.retry_count);
    settings.rnr_retry = options.rnr_retry.value_or(settings.rnr_retry);
    if (options.ack_timeout) settings.ack_timeout = cep::timeout_code(*options.ack_timeout);
    if (options.rnr_timer) settings.min_rnr_timer = cep::rnr_timer(*options.rnr_timer);
    return settings;
}

inline cep::Timing timing_of(const Options& options)
{
    cep::Timing timing;
    timing.max_retries = options.cm_retries.value_or(timing.max_retries);
    if (options.cm_timeout) timing.response_timeout = cep::timeout_code(*options.cm_timeout);
    return timing;
}

/// Joins lambdas into one visitor, for cep's messages and events.
template <class... Lambdas>
struct Overloaded : Lambdas... {
    using Lambdas::operator()...;
};

/// One attempt at a connection, like an rdma_cm_id: an Endpoint, and the means to carry out its
/// actions. A fabric sends the messages and moves the QP.
///
/// The Endpoint has the protocol's state. Beside that there is one record, which is here: the
/// phase() that the attempt has reached, and the cause() of its failure.
class Id : public std::enable_shared_from_this<Id>, protected verbs::Observer, Pinned {
public:
    class Owner {
    public:
        virtual void on_notice(cep::Notice notice) = 0;

        /// There is a cause(), which may be a while before the id closes.
        virtual void on_cause() = 0;

    protected:
        ~Owner() = default;
    };

    virtual ~Id();

    /// As Endpoint::handle(). Notices go to the owner, perhaps before this returns.
    virtual std::error_code handle(const cep::Input& input) = 0;

    [[nodiscard]] virtual const cep::EndpointState& endpoint() const = 0;
    [[nodiscard]] virtual cep::Path ends() const = 0;
    [[nodiscard]] cep::State state() const { return endpoint().state(); }
    [[nodiscard]] cep::Side side() const { return side_; }
    [[nodiscard]] const std::shared_ptr<verbs::SourceAddress>& source() const { return source_; }

    /// It stays as it is when the id closes.
    [[nodiscard]] Phase phase() const { return phase_; }
    [[nodiscard]] bool was_established() const { return phase_ >= Phase::connected; }

    /// Why it ended, where we know more than the Endpoint's Ending says.
    [[nodiscard]] const std::optional<Failure>& cause() const { return cause_; }

    /// Whether the peer has shown that it has our request, where the fabric can tell.
    [[nodiscard]] virtual bool has_heard_peer() const { return false; }

    /// From when the disconnect timeout counts, if our own load puts that after the call.
    [[nodiscard]] virtual cep::Time disconnect_waits_since() const { return cep::Time::min(); }

    void set_owner(Owner* owner) { owner_ = owner; }

    /// Precedes Connect or Accept. `qp` must be from the same Context. False if it has been used.
    /// On roce an owner may do without: then it moves its QP itself, and reports each move.
    [[nodiscard]] bool use(const std::shared_ptr<verbs::Qp>& qp);

    void disconnect();

    /// Acts on what the QP has reported. A deferred call does this, but call it before any input
    /// that must not overtake those events.
    void read_qp_events();

    /// Adds a line to the trace. `text()` is called only if there is one.
    void trace(TraceCode code, const auto& text, error_code error = {}) const
    {
        if (runtime_.tracing().wants(code))
            runtime_.tracing().add(code, side_, ends(), text, error);
    }

    /// Makes the Id that continues a request on another Runtime, under that one's lock. If it
    /// throws, the request is rejected.
    using Successor = std::function<std::shared_ptr<Id>(Runtime&)>;

    /// Gives up a request that has no QP yet. Destroy this Id before the lock is released, and then
    /// call the result. If this throws, nothing has changed.
    [[nodiscard]] virtual Successor hand_over(const Options& options) = 0;

protected:
    Id(verbs::SourceAddress& source, cep::Side side, Phase phase);

    [[nodiscard]] Runtime& runtime() const { return runtime_; }
    [[nodiscard]] Counters& counters() const { return source_->context().statistics().counters; }

    /// Null before use().
    [[nodiscard]] verbs::Qp* qp() const { return qp_.get(); }

    void enter(Phase phase) { phase_ = phase; }
    void notify(cep::Notice notice);

    /// Names the cause of the ending that follows. The first stands.
    void set_cause(Failure cause);

    /// The id has closed by a reject, which turns out to have this `cause`.
    void replace_cause(Failure cause) { cause_ = std::move(cause); }

    /// Ends it at once.
    void abort(Failure cause);

    /// The Failure for a peer that is gone, and `why` we think so. It is counted.
    [[nodiscard]] Failure lost_peer(std::string_view why) const;

    /// For iWARP, whose driver moves the QP: lets that take requests, under the depths as they
    /// stand.
    void start_sending();

    /// Reports a move that the fabric has made.
    void on_moved(cep::QpState state);

    /// As QpEvents::drained.
    virtual void on_drained() {}

    void on_removed(const Failure& cause) override;

private:
    std::shared_ptr<verbs::SourceAddress> source_;
    Runtime& runtime_ = Runtime::of(source_->context());
    cep::Side side_;
    Phase phase_;
    std::optional<Failure> cause_;
    Owner* owner_ = nullptr;
    std::shared_ptr<verbs::Qp> qp_;
    verbs::QpEventChannel qp_channel_{runtime_, [this] { read_qp_events(); }};
    std::optional<os::WorkGuard> work_{std::in_place, runtime_};
};

} // namespace ndcm::ndi::cm
