#pragma once

#include <cep/endpoint.hpp>
#include <ndi/adapter_info.hpp>
#include <ndi/detail/cq.hpp>
#include <ndi/detail/srq.hpp>

namespace ndcm::ndi::detail {

class Device;
class Link;

/// As QueuePairOptions. make_qp() fills in what is left empty.
struct QpParts {
    std::shared_ptr<Domain> domain;
    std::shared_ptr<Cq> send_cq;
    std::shared_ptr<Cq> receive_cq;
    std::shared_ptr<Srq> srq;
    std::size_t send_depth = 0;
    std::size_t receive_depth = 0;
    std::size_t max_buffers = 0;
    std::optional<std::size_t> max_inline;
    std::uint64_t context = 0;
    bool outlives_refusal = false;
    bool owns_cq = false; // Its send_cq was made for it.
};

/// Checks and completes `parts`, and has `device` make the QP.
std::shared_ptr<Qp> make_qp(Device& device, QpParts parts);

/// The same with QueuePairOptions' defaults.
std::shared_ptr<Qp> make_qp(Device& device);

/// A reliable-connected QP. It is made in INIT, and its Link moves it from there.
///
/// This part checks, keeps and completes the requests, and the fabric's carries them out. That
/// one's destructor must stop() first. Without a domain it is the caller's own, and takes none.
class Qp : Pinned {
public:
    /// Its first failure, other than by a flush.
    struct Fault {
        Status status;
        std::uint32_t vendor_error;
        bool of_own_request;
    };

    virtual ~Qp();

    [[nodiscard]] Runtime& runtime() const;
    [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }
    [[nodiscard]] const QpParts& parts() const { return parts_; }
    [[nodiscard]] virtual cep::LocalQp identity() const = 0;

    /// Read back from the device.
    [[nodiscard]] virtual cep::QpAttributes query() const = 0;
    [[nodiscard]] virtual Gid gid() const = 0;

    [[nodiscard]] const std::optional<Fault>& fault() const { return fault_; }

    [[nodiscard]] error_code post(Request request, const SgeList& buffers);
    [[nodiscard]] error_code post(Receive receive, const SgeList& buffers);

    void set_context(std::uint64_t context) { parts_.context = context; }

    /// A QP serves one Link in its life, not counting refusals that it outlives.
    void join(const std::shared_ptr<Link>& link);
    void leave();
    [[nodiscard]] bool was_used() const { return used_; }

    /// It can send from now on.
    void start(std::uint32_t init_depth) { init_depth_ = init_depth; }
    [[nodiscard]] bool is_started() const { return init_depth_.has_value(); }

    /// Posts an empty write of our own, unless a request has completed since the last call.
    void keep_alive();

    /// Moves to the error state for good, and flushes. The oldest request gets that status.
    void stop(Status oldest = Status::flushed);

    /// Stops, and tells the Link. `cause` is for a fault that no completion shows, such as
    /// Status::local_access for a peer's read or write with a bad key.
    void fail(Status cause = Status::flushed);

    /// The same for a cause that no Status names.
    void fail(std::string_view why);

    /// Tells the Link, the first time, that the peer's QP is sending.
    void report_data();
    [[nodiscard]] bool has_seen_data() const { return has_seen_data_; }

protected:
    Qp(std::shared_ptr<Device> device, QpParts parts);

    [[nodiscard]] bool is_stopped() const { return stopped_; }
    [[nodiscard]] SendQueue& sends() { return sends_; }
    [[nodiscard]] ReceiveQueue& receives()
    {
        return parts_.srq ? parts_.srq->queue() : own_receives_;
    }

    /// Completes the oldest request.
    void retire(Status status, std::uint32_t vendor_error = 0);

    /// Completes a receive that was taken. `completion` lacks only the contexts.
    void retire(ReceiveQueue::Slot slot, Completion completion, bool solicited);

    /// Readies the newest request or receive. After an error it is taken back.
    virtual error_code prepare(std::uint64_t /*serial*/) { return {}; }
    virtual error_code submit(ReceiveQueue::Slot /*slot*/) { return {}; }

    /// There are new requests.
    virtual void advance() = 0;

    /// When this returns, the device touches no buffer any more, and all that it had finished is
    /// retired.
    virtual void halt() = 0;

private:
    [[nodiscard]] error_code check(const Request& request, const SgeList& buffers) const;
    [[nodiscard]] error_code check_window(Request& request) const;
    [[nodiscard]] bool has_room_to_complete() const;
    void on_window_closed(RemoteKey key);
    void flush();
    void note_fault(const Fault& fault);
    void explain(auto& operation, Status status) const;

    std::shared_ptr<Device> device_;
    QpParts parts_;
    SendQueue sends_;
    ReceiveQueue own_receives_;
    WindowList<&Window::qp_hook> windows_;
    std::weak_ptr<Link> link_;
    std::optional<std::uint32_t> init_depth_; // Empty until it is started.
    std::size_t internal_requests_ = 0;
    std::optional<Fault> fault_;
    bool was_answered_ = false;
    bool used_ = false;
    bool stopped_ = false;
    bool has_seen_data_ = false;
};

} // namespace ndcm::ndi::detail
