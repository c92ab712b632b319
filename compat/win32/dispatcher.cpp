#include <compat/win32/dispatcher.hpp>

#include <compat/win32/no_destructor.hpp>

namespace ndcm::compat::win32 {

namespace {
struct DispatcherMutex : Mutex {};
} // namespace

Dispatcher::Dispatcher() : lock_{no_destructor<DispatcherMutex>()} {}

Dispatcher::~Dispatcher()
{
    if (lock_) release();
}

void Dispatcher::release()
{
    lock_.unlock();
    for (Sleeper* sleeper : to_wake_) {
        auto* word = &sleeper->woken_;
        word->store(1, std::memory_order_release);
        futex_wake(word);
    }
    to_wake_.clear();
}

bool Dispatcher::park(Sleeper& sleeper, Deadline deadline)
{
    while (sleeper.woken_.load(std::memory_order_acquire) == 0)
        if (!futex_wait(&sleeper.woken_, 0, deadline)) return false;
    return true;
}

} // namespace ndcm::compat::win32
