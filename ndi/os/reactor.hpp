// os/ is the only module, beside rdmacm/, that names the system: the clock, sockets, routes,
// randomness, threads and fork().
//
// Threading: each execution context has one Reactor, and the Reactor is that context's lock. Every
// Timer and Watcher calls back under it. The functions of os/ need no lock. mutex.hpp has the order
// of all of ndi's locks.
#pragma once

#include <ndi/os/machine.hpp>

#include <list>
#include <memory>
#include <set>

namespace boost::asio {
class any_io_executor;
class execution_context;
} // namespace boost::asio

namespace ndcm::ndi::os {

class AsioWait;
class Reactor;

/// Keeps the context running. Pending operations, listeners and connections each have one. With
/// none left, Asio no longer waits for the Reactor, and io_context::run() can return. Any thread
/// may make and destroy one.
class WorkGuard : public ListHook, Pinned {
public:
    /// Hands over a handler that waits in one of our objects, where Asio cannot find it at
    /// shutdown. It is called under the context lock, and its result is destroyed without that.
    using Abandon = std::shared_ptr<void> (*)(Reactor& reactor, const std::shared_ptr<void>& owner);

    /// Throws.
    explicit WorkGuard(Reactor& reactor, std::weak_ptr<void> owner = {}, Abandon abandon = nullptr);

    /// One more, for a caller whose `held` is about to go.
    explicit WorkGuard(const WorkGuard& held) noexcept;
    ~WorkGuard();

private:
    friend Reactor;

    Reactor& reactor_;
    std::weak_ptr<void> owner_;
    Abandon abandon_ = nullptr;
};

/// While it exists, the context polls for `time` after each event before it sleeps. Any thread may
/// make and destroy one.
class BusyPoll : Pinned {
public:
    /// Throws.
    BusyPoll(Reactor& reactor, cep::Duration time);
    ~BusyPoll();

private:
    Reactor& reactor_;
    cep::Duration time_;
};

/// Runs a Poller on an execution context, and is the context lock. Unless a member says that it
/// needs the lock, it takes the lock itself. No handler of the application's runs under it.
class Reactor : public Lockable, public Poller, public std::enable_shared_from_this<Reactor> {
public:
    using Executor = boost::asio::any_io_executor;

    /// The Reactor of `executor`'s context. On first use, `make` makes it. The context keeps it.
    static Reactor& of(const Executor& executor,
                       std::shared_ptr<Reactor> (*make)(const Executor&, std::shared_ptr<Machine>));

    /// Puts a new `context` on a simulated `machine`.
    static void simulate(boost::asio::execution_context& context, std::shared_ptr<Machine> machine);

    /// Null if the context has none yet.
    static Reactor* find(boost::asio::execution_context& context);

    virtual ~Reactor();

    void lock() final;
    void unlock() final;

    /// In the child of a fork(), the first lock() ends what belongs to the parent. Code that goes
    /// without the context lock calls this before it takes any other.
    void check_fork()
    {
        if (forks_ != fork_count()) [[unlikely]]
            notice_fork();
    }

    /// Does what is ready and due, unless another thread has the lock. It waits for no event.
    void try_poll();

    /// For a simulation, which stands in for Asio's wait: when try_poll() next has work. As there,
    /// that is never without a WorkGuard.
    [[nodiscard]] cep::Time next_due();

    /// Readable while try_poll() has work. It takes only the timers' lock. Throws.
    [[nodiscard]] int open_descriptor();

    /// Runs `work`, which may block and must not throw, on another thread. Afterwards it calls
    /// `then`, as a Timer would. Neither may own an object of ours. Needs the lock.
    void offload(std::function<void()> work, std::function<void()> then);

    /// Moves from the application's executor to a thread of its own. Throws.
    void start_thread();

    /// Asio has been told that this is the child of a fork().
    void on_context_forked();

    /// The context is being destroyed. Objects that outlive it can still be closed.
    void shut_down();

    /// Needs the lock.
    [[nodiscard]] bool is_shut_down() const { return wait_ == nullptr; }

protected:
    /// Throws.
    Reactor(const Executor& executor, std::shared_ptr<Machine> machine);

    /// Has the thread that holds the lock call on_unlocked(), once it has let go.
    void call_after_unlock() { has_call_after_unlock_ = true; }
    virtual void on_unlocked() = 0;

    /// The last WorkGuard has gone, so no Timer will fire for a while.
    virtual void on_idle() = 0;

    /// This is the child of a fork(). What it inherited must end without the parent or a peer
    /// noticing. It must not open a descriptor or start a wait: the child may only be exiting.
    virtual void on_fork() = 0;

private:
    friend BusyPoll;
    friend WorkGuard;

    void notice_fork();
    void become_child() noexcept;
    void resume();
    void on_ready(std::uint64_t wait_number);
    void run_continuation();

    static inline thread_local bool is_becoming_child = false;
    Mutex mutex_{Rank::context};
    std::atomic<std::uint64_t> forks_ = fork_count();
    std::atomic<bool> became_idle_ = false;
    bool has_call_after_unlock_ = false;
    std::shared_ptr<void> offloads_ = std::make_shared<char>(); // Shared by each that is running.
    Timer continuation_timer_{*this, [this] { run_continuation(); }};

    // Under timers_mutex().
    std::unique_ptr<AsioWait> wait_;
    bool simulates_thread_ = false;
    List<WorkGuard> guards_;
    std::multiset<cep::Duration> busy_polls_;
    std::list<std::function<void()>> continuations_; // Of offloaded work that is done.
};

} // namespace ndcm::ndi::os
