#include <ndi/timer.hpp>

#include <ndi/detail/asio_operation.hpp>

namespace ndcm::ndi {

/// The context lock guards it.
struct Timer::Core : Pinned {
    explicit Core(cm::Runtime& its_runtime) : runtime{its_runtime.shared()} {}

    ~Core()
    {
        const Locked held{*runtime};
        cancel();
    }

    void cancel()
    {
        timer.stop();
        waits.cancel();
    }

    std::shared_ptr<cm::Runtime> runtime;
    cep::Time expiry;
    WaitList<Unconditional> waits;
    os::Timer timer{*runtime, [this] { waits.finish_all({}); }};
};

cep::Time now(const Executor& executor)
{
    return detail::runtime_of(executor).now();
}

Timer::Timer(const Executor& executor, cep::Duration after) : executor_{executor}
{
    cm::Runtime& runtime = detail::runtime_of(executor);
    core_ = os::within_memory("create a timer", [&] { return std::make_shared<Core>(runtime); });
    expires_after(after);
}

void Timer::expires_at(cep::Time expiry)
{
    const Locked held{*core_->runtime};
    core_->cancel();
    core_->expiry = expiry;
}

void Timer::expires_after(cep::Duration time)
{
    const cep::Time start = core_->runtime->now();
    expires_at(start + std::min(time, cep::Time::max() - start));
}

cep::Time Timer::expiry() const
{
    const Locked held{*core_->runtime};
    return core_->expiry;
}

void Timer::start_wait(const Timer& self, detail::Handler<> done)
{
    Core& core = *self.core_;
    const Pending<> pending = detail::make_pending(*core.runtime, self.executor_, std::move(done));
    const Locked held{*core.runtime};
    core.waits.add(pending);
    core.expiry <= core.runtime->now() ? core.waits.finish_all({}) : core.timer.set(core.expiry);
}

void Timer::cancel()
{
    const Locked held{*core_->runtime};
    core_->cancel();
}

} // namespace ndcm::ndi
