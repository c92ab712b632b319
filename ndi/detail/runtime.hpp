// What all ndcm objects on one execution context share: a lock, a Poller and the fabrics.
// Asio stays behind this header, which keeps the fabrics quick to compile.
#pragma once

#include <cep/types.hpp>
#include <ndi/detail/fork.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/detail/poller.hpp>
#include <ndi/detail/recent.hpp>
#include <ndi/faults.hpp>
#include <ndi/options.hpp>
#include <ndi/trace.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace boost::asio {
class any_io_executor;
} // namespace boost::asio

namespace ndcm::ndi::detail {

class Provider;
class Reactor;
class Runtime;

/// Keeps the context running. Pending operations, listeners and connections each have one. With
/// none left, it no longer waits for the Poller, and io_context::run() can return.
class Hold : Pinned {
public:
    explicit Hold(Runtime& runtime);
    ~Hold();

private:
    Runtime& runtime_;
};

/// A handler that waits in one of our objects, where Asio cannot find it at shutdown.
class Waiting : public ListHook, Pinned {
public:
    virtual ~Waiting() = default;

    /// Hands over the handler, to be destroyed without being called.
    virtual std::shared_ptr<void> abandon() = 0;
};

/// Unless a member says otherwise, it and everything in detail/ is used only with the lock held.
/// No handler is ever called under it.
class Runtime : public std::enable_shared_from_this<Runtime>, public Poller {
public:
    /// The Runtime of `executor`'s context, made on first use. Needs no lock.
    static std::shared_ptr<Runtime> of(const boost::asio::any_io_executor& executor);

    explicit Runtime(const boost::asio::any_io_executor& executor);
    ~Runtime();

    /// Recursive, so that a handle may be dropped anywhere. In the child of a fork(), the first
    /// call ends what belongs to the parent.
    [[nodiscard]] std::unique_lock<ForkSafeMutex> lock()
    {
        std::unique_lock held{mutex_};
        if (forks_ != fork_count()) on_fork();
        return held;
    }

    /// A pointer to `object` for use without the lock. Its last copy takes the lock to let go, so
    /// destructors always run under it, and it keeps the Runtime alive.
    template <class T>
    std::shared_ptr<T> share(std::shared_ptr<T> object)
    {
        T* const raw = object.get();
        return {raw, [runtime = shared_from_this(), object = std::move(object)](T*) mutable {
                    const auto last = std::move(runtime);
                    const auto held = last->lock();
                    object.reset();
                }};
    }

    /// The rdmacm or the roce fabric, started on first use.
    Provider& provider(Fabric fabric);

    /// As route_to() and hardware_claims(), from the recent answers.
    [[nodiscard]] Route route_to(const Address& peer, const std::optional<Address>& source = {});
    [[nodiscard]] bool hardware_claims(const Address& local);

    /// Runs `work`, which may block, on another thread without the lock. Then calls what it
    /// returns, if anything, under the lock. Neither may own an object of ours.
    void offload(std::function<std::function<void()>()> work);

    void add(Waiting& waiting) { waiting_.push_back(waiting); }

    void set_tracer(Tracer tracer);
    [[nodiscard]] bool has_chosen_tracer() const { return has_chosen_tracer_; }
    [[nodiscard]] const Tracer& tracer() const { return tracer_; }

    /// Empty until they have been set, if only to none.
    [[nodiscard]] const std::optional<Faults>& faults() const { return faults_; }
    [[nodiscard]] bool has_faults() const { return faults_ && faults_->any(); }
    void set_faults(const Faults& faults);

    /// Likewise. The setter throws if it comes too late to have an effect.
    [[nodiscard]] std::optional<bool> wants_paging() const { return wants_paging_; }
    void set_paging(bool wanted);

    void set_capturing(bool capturing) { capturing_ = capturing; }
    [[nodiscard]] bool is_capturing() const { return capturing_; }

    void start_thread();

    /// Asio has been told that this is the child of a fork(). Needs no lock.
    void on_context_forked();

    /// The context is being destroyed. Objects that outlive it can still be closed. Needs no lock.
    void shut_down();
    [[nodiscard]] bool is_shut_down() const { return reactor_ == nullptr; }

private:
    friend Hold;

    void on_fork() noexcept;
    void resume();
    void on_ready();
    void on_idle();

    ForkSafeMutex mutex_;
    std::uint64_t forks_ = fork_count();
    std::unique_ptr<Reactor> reactor_;
    std::size_t holds_ = 0;
    List<Waiting> waiting_;
    std::shared_ptr<void> working_ = std::make_shared<char>(); // Shared by each unfinished offload.
    Recent<std::pair<Address, std::optional<Address>>, Route> routes_;
    Recent<Address, bool> claims_;
    Tracer tracer_;
    bool has_chosen_tracer_ = false;
    std::optional<Faults> faults_;
    std::optional<bool> wants_paging_;
    bool capturing_ = false;
    std::unique_ptr<Provider> rdmacm_;
    std::unique_ptr<Provider> roce_;
};

} // namespace ndcm::ndi::detail
