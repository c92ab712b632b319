#pragma once

#include <ndi/detail/fabric.hpp>
#include <ndi/detail/operation.hpp>

#include <variant>

namespace ndcm::ndi::detail {

/// What is behind a Connector: its operations and deadlines, over a Link of either fabric.
class Connection : Pinned {
public:
    /// What to send, and how far to go.
    struct Request {
        std::variant<Address, std::string> peer;
        cep::Depths depths;
        std::vector<std::byte> data;
        bool complete = false;
    };

    /// `request` is a link from a Port, or null for the active side.
    Connection(Runtime& runtime, const Options& options, std::shared_ptr<Link> request = {});
    ~Connection();

    // As Connector's. The operations report through `done`; the others throw.
    void bind(const Address& source);
    void attach(std::shared_ptr<Qp> qp);
    /// Attaches what `make` gives, as soon as the device is known.
    void attach_made_by(std::function<std::shared_ptr<Qp>(Device&)> make);
    void connect(Request request, const Pending<>& done);
    void complete(cep::Complete call, const Pending<>& done);
    void accept(cep::Depths depths, cep::Bytes data, const Pending<>& done);
    bool reject(cep::Bytes data);
    void disconnect(const Pending<>& done);
    void wait(const Pending<>& done);
    void cancel();
    void close();

    [[nodiscard]] Runtime& runtime() const { return runtime_; }
    [[nodiscard]] const Link* link() const { return link_.get(); }
    [[nodiscard]] cep::State state() const;
    [[nodiscard]] cep::Path ends() const;
    [[nodiscard]] const Failure& failure() const { return failure_; }
    [[nodiscard]] std::shared_ptr<Device> device() const;
    [[nodiscard]] std::shared_ptr<Qp> qp();

private:
    /// Once the caller has seen our QP it may have posted to it, so it can no longer be replaced.
    enum class QpOwner : std::uint8_t { us, us_and_seen, caller };

    /// A connect in progress.
    struct Dial {
        Request request;
        std::vector<Address> untried;
        std::optional<Failure> best_failure;
    };

    // connection_dial.cpp: from a name to a request
    void look_up(const std::string& name);
    void dial_next();
    void dial(const Address& peer);
    void send_request(const Address& peer);
    bool dial_again(const Failure& failure);

    // connection.cpp
    [[nodiscard]] Failure refusal(std::string_view call) const;
    [[nodiscard]] Failure ending() const noexcept;
    void adopt(std::shared_ptr<Link> link);
    void check_can_attach() const;
    void ensure_qp(Device& device);
    void flush_own_qp();
    void give(const cep::Input& input);
    void offer(const cep::Input& call, cep::Depths wish);
    void begin_handshake(const Pending<>& done);
    void end_handshake(const Failure& failure = {});
    void abandon_handshake();
    void finish(const Pending<>& done, const Failure& failure = {});
    void finish_waits(const Failure& ending);
    void finish_all(std::vector<Pending<>>& operations, const Failure& failure = {});
    void on_deadline();
    void on_notice(cep::Notice notice);
    void on_cause();
    void on_established();
    void send_first_message();
    void keep_alive();
    void on_closed();

    Runtime& runtime_;
    Options options_;
    std::shared_ptr<Device> source_; // From bind() or attach().
    std::uint16_t source_port_ = 0;
    std::shared_ptr<Qp> qp_;
    std::function<std::shared_ptr<Qp>(Device&)> make_attached_qp_;
    QpOwner qp_owner_ = QpOwner::us;
    std::shared_ptr<Link> link_;
    std::shared_ptr<Dial> dial_;
    cep::Depths wish_;

    Pending<> handshake_;
    std::vector<Pending<>> disconnects_;
    std::vector<Pending<>> waits_;
    Timer deadline_;
    Timer keepalive_;
    std::optional<cep::Duration> expired_after_;

    Phase phase_ = Phase::setup;
    Failure failure_;
    bool was_established_ = false;
    bool closed_ = false;
    bool lacked_resources_ = false; // For its QP, at the last try.
};

} // namespace ndcm::ndi::detail
