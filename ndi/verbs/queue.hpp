#pragma once

#include <ndi/verbs/device.hpp>

namespace ndcm::ndi::verbs {

/// The lock of a set of queues. A QP completes into its CQs and takes from its SRQ, and polling a
/// CQ advances every QP on it. So making a QP joins the sets of its queues, for good, and a post or
/// a poll takes this one lock. Queues that no QP connects share none.
///
/// The sets are a union-find forest, in which only a root's mutex is used.
class QueueLock final : public Lockable {
public:
    explicit QueueLock(os::Reactor& reactor) : reactor_{reactor.shared_from_this()} {}
    virtual ~QueueLock() = default;

    void lock() override
    {
        reactor_->check_fork();
        if (parent_ != nullptr || !lock_if_root()) [[unlikely]]
            lock_root();
    }

    void unlock() override { (parent_ == nullptr ? *this : root()).mutex_.unlock(); }

    /// Needs the table lock, and neither of these.
    static void join(std::shared_ptr<QueueLock> a, std::shared_ptr<QueueLock> b)
    {
        while (a->parent_owner_) a = a->parent_owner_;
        while (b->parent_owner_) b = b->parent_owner_;
        if (a == b) return;
        if (a->height_ < b->height_) std::swap(a, b);
        a->height_ = std::max(a->height_, b->height_ + 1);

        const std::lock_guard held{b->mutex_};
        b->parent_ = a.get();
        b->parent_owner_ = std::move(a);
    }

private:
    /// False if it was joined to another meanwhile.
    [[nodiscard]] bool lock_if_root()
    {
        mutex_.lock();
        if (parent_ == nullptr) [[likely]]
            return true;
        mutex_.unlock();
        return false;
    }

    [[gnu::noinline]] void lock_root()
    {
        while (!root().lock_if_root()) continue;
    }

    [[nodiscard, gnu::noinline]] QueueLock& root()
    {
        QueueLock* found = this;
        while (QueueLock* parent = found->parent_) found = parent;
        return *found;
    }

    std::shared_ptr<os::Reactor> reactor_;
    os::Mutex mutex_{os::Rank::queue};
    std::atomic<QueueLock*> parent_ = nullptr; // Set once, under mutex_.
    std::shared_ptr<QueueLock> parent_owner_;
    unsigned height_ = 0;
};

/// What a Cq, an Srq and a Qp share: a lock, a timer, and a place in their Context's table.
///
/// Other threads reach a queue through that table and that timer. So it is made by make_queue(),
/// which adds it once it is constructed, and its most derived destructor first calls close().
class Queue : public ListHook, Pinned {
public:
    virtual ~Queue() = default;

    /// These four need no lock.
    void lock() { lock_->lock(); }
    void unlock() { lock_->unlock(); }
    [[nodiscard]] const std::shared_ptr<QueueLock>& shared_lock() const { return lock_; }
    [[nodiscard]] Context& context() const { return *context_; }

    /// The device has gone. The table lock is held too.
    virtual void on_removed(const Failure& cause) = 0;

    /// Adds what it has counted since the last call to its Context's Statistics.
    virtual void publish_counters() {}

    template <std::derived_from<Queue> Made, class... Args>
    friend std::shared_ptr<Made> make_queue(Args&&... args);

protected:
    /// It shares the lock of the `related` queues, of which any may be null.
    explicit Queue(Context& context, std::span<const Queue* const> related = {})
        : context_{context.shared_from_this()},
          timer_{context.reactor(), [this] { locked(*this)->on_timer(); }}
    {
        context.reactor().check_fork();
        for (const Queue* queue : related) {
            if (queue == nullptr) continue;
            if (!lock_) lock_ = queue->lock_;
            if (lock_ == queue->lock_) continue;
            const auto table = context.lock_table();
            QueueLock::join(lock_, queue->lock_);
        }
        if (!lock_) lock_ = std::make_shared<QueueLock>(context.reactor());
    }

    /// Leaves the table, and waits for the timer's callback. Call it without the lock.
    void close()
    {
        if (std::exchange(is_closed_, true)) return;
        if (const auto table = context_->lock_table(); is_linked()) {
            unlink();
            locked(*this)->on_close();
        }
        timer_.close();
    }

    /// These two hold the table lock too. on_close() also follows an on_open() that threw.
    virtual void on_open() {}
    virtual void on_close() = 0;

    virtual void on_timer() {}
    [[nodiscard]] os::Timer& timer() { return timer_; }

private:
    void open()
    {
        const auto table = context_->lock_table();
        context_->check_present();
        context_->queues_.push_back(*this);
        locked(*this)->on_open();
    }

    std::shared_ptr<QueueLock> lock_; // It keeps the Reactor.
    std::shared_ptr<Context> context_;
    os::Timer timer_;
    bool is_closed_ = false;
};

template <std::derived_from<Queue> Made, class... Args>
std::shared_ptr<Made> make_queue(Args&&... args)
{
    auto queue = std::make_shared<Made>(std::forward<Args>(args)...);
    static_cast<Queue&>(*queue).open();
    return queue;
}

} // namespace ndcm::ndi::verbs
