// What a fabric provides. Nothing above this interface knows which one it has.
#pragma once

#include <cep/endpoint.hpp>
#include <ndi/adapter_info.hpp>
#include <ndi/detail/qp.hpp>
#include <ndi/error.hpp>
#include <ndi/refusal.hpp>

namespace ndcm::ndi::detail {

/// One Endpoint, and the means to carry out its actions.
class Link : public std::enable_shared_from_this<Link>, Pinned {
public:
    virtual ~Link() = default;

    /// As Endpoint::handle(). Notices come through the callback, perhaps before this returns.
    virtual std::error_code handle(const cep::Input& input) = 0;

    [[nodiscard]] virtual const cep::EndpointState& endpoint() const = 0;
    [[nodiscard]] virtual cep::Path ends() const = 0;
    [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }

    /// Whether the peer has shown that it has our request, where the fabric can tell.
    [[nodiscard]] bool has_heard_peer() const { return heard_; }
    void on_heard() { heard_ = true; }

    /// Why the link ended, where the fabric knows more than the Endpoint's Ending says.
    [[nodiscard]] const std::optional<Failure>& cause() const { return cause_; }

    void on_notice(std::function<void(cep::Notice)> callback) { on_notice_ = std::move(callback); }

    /// Called when there is a cause(), which may be a while before the link closes.
    void on_cause(std::function<void()> callback) { on_cause_ = std::move(callback); }

    /// From when the disconnect timeout counts, if our own load puts that after the call.
    [[nodiscard]] virtual cep::Time disconnect_waits_since() const { return cep::Time::min(); }

    /// Precedes Connect or Accept. `qp` must be from the same RDMA device.
    void use(std::shared_ptr<Qp> qp);

    /// That QP has a fault, and is about to stop. This only sets the cause, so that it is known by
    /// the time that the request completes. Without a `why`, its fault() says.
    void explain_qp_failure(std::string_view why = {}) noexcept;

    /// That QP has stopped.
    void on_qp_failed();

    [[nodiscard]] cep::Side side() const { return side_; }

    /// Adds a line to the trace. `text()` is called only if there is one.
    template <class Text>
    void remark(const Text& text) const
    {
        if (runtime_.tracer()) trace({cep::Rung::Kind::remark, side_, text()}, false);
    }

protected:
    Link(std::shared_ptr<Device> device, cep::Side side);

    [[nodiscard]] Runtime& runtime() const { return runtime_; }
    [[nodiscard]] bool has_qp() const { return qp_ != nullptr; }
    [[nodiscard]] Qp& qp() const { return *qp_; }

    void trace(cep::Rung rung, bool received) const;
    void tell(cep::Notice notice);

    /// Names the cause of the ending that follows. The first stands.
    void set_cause(Failure cause);

    /// Ends the link at once for a reason of the fabric's.
    void abort(Failure cause);

    /// That the peer of an established link is gone, and `why` we think so. It is counted.
    [[nodiscard]] Failure lost_peer(std::string_view why) const;

    /// What is known of why the peer's QP has stopped acknowledging.
    [[nodiscard]] virtual std::string why_silent() const;

    /// The link has closed by a reject, which turns out to have this `cause`.
    void overrule(Failure cause) { cause_ = std::move(cause); }

    /// Lets the QP take requests, under the depths as they stand.
    void start_qp();

    /// Reports a move that the fabric has made.
    void on_moved(cep::QpState state);

private:
    [[nodiscard]] Failure qp_failure(std::string_view given) const;

    Runtime& runtime_;
    std::shared_ptr<Device> device_;
    cep::Side side_;
    std::shared_ptr<Qp> qp_;
    std::optional<Hold> hold_;
    bool heard_ = false;
    std::optional<Failure> cause_;
    std::function<void(cep::Notice)> on_notice_;
    std::function<void()> on_cause_;
};

/// A port that takes requests.
class Port : Pinned {
public:
    virtual ~Port() = default;

    [[nodiscard]] virtual Address address() const = 0;

    /// The oldest waiting request, or null. After null, the callback says when to try again.
    [[nodiscard]] virtual std::shared_ptr<Link> take_request() = 0;

    /// The application has just asked for a request.
    virtual void on_asked() {}

    /// Set once no request can come any more. The callback announces that too.
    [[nodiscard]] error_code error() const { return error_; }

    void on_ready(std::function<void()> callback) { on_ready_ = std::move(callback); }
    void on_refusal(std::function<void(Refusal)> callback) { on_refusal_ = std::move(callback); }

    /// Reports a request that was refused without asking the application.
    void refused(Refusal refusal) const { on_refusal_(std::move(refusal)); }

protected:
    Port() = default;

    void signal_ready() const { std::function{on_ready_}(); }

    void set_error(error_code error) { error_ = error; }

    /// Also announces it, which may be the end of this Port.
    void fail(error_code error)
    {
        set_error(error);
        signal_ready();
    }

private:
    std::function<void()> on_ready_ = [] {};
    std::function<void(Refusal)> on_refusal_ = [](const Refusal&) {};
    error_code error_;
};

/// While it lives, a Device reports when its address moves to another port.
class MoveWatch : Pinned {
public:
    virtual ~MoveWatch() = default;
};

/// What is behind an Adapter.
class Device : public std::enable_shared_from_this<Device>, Pinned {
public:
    virtual ~Device() = default;

    [[nodiscard]] const std::shared_ptr<Nic>& nic() const { return nic_; }
    [[nodiscard]] Runtime& runtime() const { return nic_->runtime(); }
    [[nodiscard]] const Address& address() const { return address_; }
    [[nodiscard]] virtual Fabric fabric() const = 0;
    [[nodiscard]] virtual AdapterInfo info() const = 0;
    [[nodiscard]] virtual bool tells_closed_port() const { return true; } // As in info().
    [[nodiscard]] virtual Counters counters() const { return nic_->counters; }

    /// Null where an address has no port but its interface. `on_moved` may destroy the result.
    [[nodiscard]] virtual std::unique_ptr<MoveWatch>
    watch_moves(const std::function<void()>& /*on_moved*/)
    {
        return nullptr;
    }

    /// `parts` is checked and complete.
    [[nodiscard]] virtual std::shared_ptr<Qp> create_qp(QpParts parts) = 0;

    /// An idle link from `source_port`, or from any if that is 0.
    [[nodiscard]] virtual std::shared_ptr<Link>
    create_link(std::uint16_t source_port, const Address& peer, const Options& options) = 0;

protected:
    Device(std::shared_ptr<Nic> nic, const Address& address)
        : nic_{std::move(nic)}, address_{address.with_port(0)}
    {}

private:
    std::shared_ptr<Nic> nic_;
    Address address_;
};

/// A fabric, running on one Runtime. Its calls and its objects' throw an Error when they fail.
class Provider : Pinned {
public:
    virtual ~Provider() = default;

    [[nodiscard]] virtual std::shared_ptr<Device> open(const Address& local) = 0;
    [[nodiscard]] virtual std::unique_ptr<Port> listen(const Address& local,
                                                       const Options& options) = 0;

    /// The Runtime has stopped waiting for anything.
    virtual void on_idle() {}

    /// This is the child of a fork(). What it inherited must end here without the parent or a peer
    /// noticing. It must not open a descriptor or start a wait: the child may only be exiting.
    virtual void on_fork() {}

    /// Only roce can.
    virtual void set_faults(const Faults&) {}

protected:
    Provider() = default;
};

std::unique_ptr<Provider> start_rdmacm(Runtime& runtime);
std::unique_ptr<Provider> start_roce(Runtime& runtime);

/// Whether an RDMA device, usable or not, is meant to serve `local`. For a wildcard, any device.
bool hardware_claims(const Address& local);

} // namespace ndcm::ndi::detail
