#include <ndi/verbs/queue.hpp>

namespace ndcm::ndi::verbs {

void QueueLock::lock()
{
    reactor_->check_fork();
    for (;;) {
        QueueLock& found = root();
        found.mutex_.lock();
        if (found.parent_ == nullptr) return;
        found.mutex_.unlock(); // It was joined to another meanwhile.
    }
}

QueueLock& QueueLock::root()
{
    QueueLock* found = this;
    while (QueueLock* parent = found->parent_) found = parent;
    return *found;
}

void QueueLock::join(std::shared_ptr<QueueLock> a, std::shared_ptr<QueueLock> b)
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

Queue::Queue(Context& context, std::span<const Queue* const> related)
    : context_{context.shared_from_this()}, timer_{context.reactor(), [this] {
                                                       Locked
                                                       {
                                                           *this
                                                       } -> on_timer();
                                                   }}
{
    const auto table = context.lock_table();
    for (const Queue* queue : related) {
        if (queue == nullptr) continue;
        if (!lock_) lock_ = queue->lock_;
        QueueLock::join(lock_, queue->lock_);
    }
    if (!lock_) lock_ = std::make_shared<QueueLock>(context.reactor());
}

void Queue::open()
{
    const auto table = context_->lock_table();
    context_->check_present();
    context_->queues_.push_back(*this);
    Locked
    {
        *this
    } -> on_open();
}

void Queue::close()
{
    if (const auto table = context_->lock_table(); is_linked()) {
        unlink();
        Locked
        {
            *this
        } -> on_close();
    }
    timer_.close();
}

} // namespace ndcm::ndi::verbs
