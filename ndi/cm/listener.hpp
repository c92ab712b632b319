#pragma once

#include <ndi/cm/connection.hpp>

namespace ndcm::ndi::cm {

/// What is behind a Listener: it pairs the calls that pend with the requests of its ListenIds.
///
/// Only handles own it, and never let go under a lock. Its constructor and destructor take the
/// context lock.
class Listener final : ListenId::Owner, Pinned {
public:
    using Executor = Connection::Executor;
    using RefusalHandler = std::function<void(const Refusal&)>;

    Listener(Runtime& runtime, Executor executor, const Address& address, const Options& options);
    virtual ~Listener()
    {
        Locked
        {
            *this
        } -> end(aborted());
    }

    // These need no lock.
    void lock() { runtime_->lock(); }
    void unlock() { runtime_->unlock(); }
    [[nodiscard]] Runtime& runtime() const { return *runtime_; }
    [[nodiscard]] const Executor& executor() const { return executor_; }
    [[nodiscard]] const Address& address() const { return address_; }
    [[nodiscard]] Fabric fabric() const { return options_.fabric; }

    void get_request(const Pending<std::shared_ptr<Connection>>& done);
    /// Returns the earlier one, to be destroyed without the lock: it may own anything.
    [[nodiscard]] std::shared_ptr<void> set_refusal_handler(std::shared_ptr<RefusalHandler> handler)
    {
        return std::exchange(on_refusal_, std::move(handler));
    }

    void cancel() { pending_.cancel(); }
    void end(error_code error);

private:
    using Ids = std::vector<std::unique_ptr<ListenId>>;

    [[nodiscard]] Ids listen(const Address& address, bool is_automatic);
    void on_ready() override;
    void on_refusal(Refusal refusal) override;
    bool serve_from(ListenId& id);

    std::shared_ptr<Runtime> runtime_;
    Executor executor_;
    Options options_;
    Address address_;
    Ids ids_;
    std::optional<os::WorkGuard> work_;
    WaitList<Unconditional, std::shared_ptr<Connection>> pending_;
    std::shared_ptr<RefusalHandler> on_refusal_;
    std::shared_ptr<void> reports_ = std::make_shared<char>(); // Shared by each that is posted.
    error_code ending_;
};

} // namespace ndcm::ndi::cm
