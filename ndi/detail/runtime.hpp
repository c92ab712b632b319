// What all ndcm objects on one execution context share: a lock, timers and descriptor watches.
// Asio stays behind this header, which keeps the fabrics quick to compile.
#pragma once

#include <cep/types.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/detail/recent.hpp>
#include <ndi/faults.hpp>
#include <ndi/options.hpp>
#include <ndi/trace.hpp>

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace boost::asio {
class any_io_executor;
} // namespace boost::asio

namespace ndcm::ndi::detail {

class Provider;
class Runtime;

inline cep::Time now()
{
    return std::chrono::steady_clock::now();
}

using AutoUnlink = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;
using ListHook = boost::intrusive::list_base_hook<AutoUnlink>;
template <class T>
using List = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;

/// A base for objects that others point to, and that therefore never move.
class Pinned {
public:
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;

protected:
    Pinned() = default;
    ~Pinned() = default;
};

/// Keeps the context running. Pending operations, listeners and connections each have one. With
/// none left, timers and watches are suspended, and io_context::run() can return.
class Hold : Pinned {
public:
    explicit Hold(Runtime& runtime);
    ~Hold();

private:
    Runtime& runtime_;
};

/// Calls back once, under the lock. The callback may destroy the Timer.
class Timer : public boost::intrusive::set_base_hook<AutoUnlink>, Pinned {
public:
    Timer(Runtime& runtime, std::function<void()> on_due)
        : runtime_{runtime}, on_due_{std::move(on_due)}
    {}

    /// Replaces any earlier time. Empty stops it.
    void set(std::optional<cep::Time> due);
    void stop() { unlink(); }

    friend bool operator<(const Timer& a, const Timer& b) { return a.due_ < b.due_; }

private:
    friend Runtime;

    Runtime& runtime_;
    std::function<void()> on_due_;
    cep::Time due_;
};

/// Calls back, under the lock, for as long as a descriptor is readable or has an error. It does
/// not own the descriptor, and must go before that is closed. The callback may destroy the Watch.
class Watch : public ListHook, Pinned {
public:
    Watch(Runtime& runtime, int fd, std::function<void()> on_ready);
    ~Watch();

    /// A Watch starts enabled.
    void enable(bool enabled);

    /// Disables it so thoroughly that the descriptor does not even wake the context.
    void withdraw();

private:
    friend Runtime;
    struct Wait;

    void update();
    void detach();

    Runtime& runtime_;
    int fd_;
    std::function<void()> on_ready_;
    bool enabled_ = true;
    std::shared_ptr<Wait> wait_;
};

/// Calls back once, under the lock, from the executor's queue: ahead of any handler that is posted
/// later. If the context is destroyed first, it is called then.
class Errand : public ListHook, Pinned {
public:
    Errand(Runtime& runtime, std::function<void()> on_turn)
        : runtime_{runtime}, on_turn_{std::move(on_turn)}
    {}

    /// Harmless if it is posted already. The context must not have been shut down.
    void post();

private:
    friend Runtime;

    Runtime& runtime_;
    std::function<void()> on_turn_;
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
class Runtime : public std::enable_shared_from_this<Runtime>, Pinned {
public:
    /// The Runtime of `executor`'s context, made on first use. Needs no lock.
    static std::shared_ptr<Runtime> of(const boost::asio::any_io_executor& executor);

    explicit Runtime(const boost::asio::any_io_executor& executor);
    ~Runtime();

    /// Recursive, so that a handle may be dropped anywhere.
    [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock{mutex_}; }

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

    void set_capturing(bool capturing) { capturing_ = capturing; }
    [[nodiscard]] bool is_capturing() const { return capturing_; }

    /// Fires the timers that are due, for those who poll rather than run the context.
    void fire_timers();

    void start_thread();

    /// The context is being destroyed. Objects that outlive it can still be closed. Needs no lock.
    void shut_down();
    [[nodiscard]] bool is_shut_down() const { return reactor_ == nullptr; }

private:
    friend Errand;
    friend Hold;
    friend Timer;
    friend Watch;
    struct Reactor;

    void on_activity_changed();
    void update_alarm();
    void post_errands();
    void run_errands();

    std::recursive_mutex mutex_;
    std::shared_ptr<Reactor> reactor_;
    std::size_t holds_ = 0;
    boost::intrusive::multiset<Timer, boost::intrusive::constant_time_size<false>> timers_;
    List<Watch> watches_;
    List<Errand> errands_;
    List<Waiting> waiting_;
    Recent<std::pair<Address, std::optional<Address>>, Route> routes_;
    Recent<Address, bool> claims_;
    Tracer tracer_;
    bool has_chosen_tracer_ = false;
    std::optional<Faults> faults_;
    bool capturing_ = false;
    std::unique_ptr<Provider> rdmacm_;
    std::unique_ptr<Provider> roce_;
};

} // namespace ndcm::ndi::detail
