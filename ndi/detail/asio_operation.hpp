// An Operation that ends in an Asio handler.
#pragma once

#include <ndi/base/operation.hpp>
#include <ndi/detail/handles.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/verbs/queue.hpp>

#include <boost/asio/post.hpp>

namespace ndcm::ndi::detail {

/// What a result is until its handler gets it. A handle is the object behind it.
template <class Result>
struct Stored {
    using type = Result;
};

/// An Error, with the code's own text if `failure` has none. Null if it has no code.
inline std::exception_ptr exception_for(Failure failure) noexcept
try {
    if (!failure.code) return nullptr;
    if (failure.message.empty()) failure.message = failure.code.message();
    return std::make_exception_ptr(Error{std::move(failure)});
} catch (const std::bad_alloc&) {
    return std::current_exception();
}

/// The handler stays here until it runs, so a post that finds no memory loses nothing.
template <class... Results>
class AsioOperation final : public Operation<typename Stored<Results>::type...>,
                            public std::enable_shared_from_this<AsioOperation<Results...>> {
public:
    using TakeBack = std::function<bool(typename Stored<Results>::type&...)>;

    /// `lock` is that of the object that it is started on, and keeps `reactor`.
    static std::shared_ptr<AsioOperation> make(os::Reactor& reactor, std::shared_ptr<Lockable> lock,
                                               const Executor& executor,
                                               Handler<Results...>&& handler)
    {
        auto made =
            std::make_shared<AsioOperation>(reactor, std::move(lock), executor, std::move(handler));
        made->work_.emplace(reactor, made, abandon);
        return made;
    }

    AsioOperation(os::Reactor& reactor, std::shared_ptr<Lockable> lock, const Executor& executor,
                  Handler<Results...>&& handler)
        : lock_{std::move(lock)}, post_again_{reactor, [this] { post(); }}
    {
        parts_.emplace(std::move(handler), executor);
    }

    virtual ~AsioOperation() = default;

    /// If it is set before the start, it gets the results of a success, just before the handler and
    /// under no lock.
    std::function<void(typename Stored<Results>::type&...)> before_handler;

    void explain(const Failure& failure) noexcept override
    {
        if (!is_finished_ && parts_->throws()) failure_ = copy_of(failure);
    }

    void finish(error_code error, typename Stored<Results>::type... results) noexcept override
    {
        if (std::exchange(is_finished_, true)) return;
        failure_.code = error;
        if (error && is_cancelled_ && error != aborted()) failure_ = {aborted()};
        parts_->results.emplace(std::move(results)...);
        post();
    }

    [[nodiscard]] bool is_cancellable() const override { return slot().is_connected(); }

    void on_cancel(Cancel kind, std::function<void()> react) override
    {
        using boost::asio::cancellation_type;
        if (!is_cancellable()) return;

        react_ = std::move(react);
        // The slot outlives the operation, and is not ours to clear from another thread.
        slot().assign([kind, weak = this->weak_from_this()](cancellation_type type) {
            const bool terminal = (type & cancellation_type::terminal) != cancellation_type::none;
            const auto self = weak.lock();
            if (!self || (kind == Cancel::terminal && !terminal)) return;
            const Locked held{*self->lock_};
            if (self->is_finished_) return self->cancel_late();
            self->is_cancelled_ = true;
            self->react_();
        });
    }

    void on_late_cancel(TakeBack take_back) override { take_back_ = std::move(take_back); }

private:
    static constexpr auto tracked = boost::asio::execution::outstanding_work.tracked;

    /// What must be destroyed without the lock.
    struct Parts {
        Parts(Handler<Results...>&& its, const Executor& objects)
            : handler{std::move(its.function)}, executor{boost::asio::prefer(objects, tracked)}
        {
            if (its.executor && (!*its.executor || *its.executor == objects)) return;
            const auto own = std::visit(
                [&](const auto& any) { return boost::asio::get_associated_executor(any, objects); },
                handler);
            if (!own) throw std::bad_alloc{}; // Asio reports a lack of memory so.
            handler_executor = boost::asio::prefer(own, tracked);
        }

        [[nodiscard]] bool throws() const { return handler.index() != 0; }

        decltype(Handler<Results...>::function) handler;
        Executor executor;
        std::optional<boost::asio::any_completion_executor> handler_executor; // If it is another.
        std::optional<std::tuple<typename Stored<Results>::type...>> results;
    };

    /// One size for both steps, so that Asio gives the second the memory of the first.
    struct Step {
        Step(void (*its_function)(std::shared_ptr<AsioOperation>),
             std::shared_ptr<AsioOperation> self)
            : function{its_function}, operation{std::move(self)}
        {}
        Step(Step&&) noexcept = default;

        ~Step()
        {
            if (operation) operation->was_dropped_ = true;
        }

        void operator()() { function(std::move(operation)); }

        void (*function)(std::shared_ptr<AsioOperation>);
        std::shared_ptr<AsioOperation> operation;
    };

    [[nodiscard]] boost::asio::cancellation_slot slot() const
    {
        return std::visit([](const auto& any) { return any.get_cancellation_slot(); },
                          parts_->handler);
    }

    void cancel_late()
    {
        if (!take_back_ || is_invoked_ || !parts_ || failure_.code) return;
        if (!std::apply(take_back_, *parts_->results)) return;
        failure_ = {aborted()};
        parts_->results.emplace();
    }

    static std::shared_ptr<void> abandon(os::Reactor& reactor, const std::shared_ptr<void>& owner)
    {
        auto& self = *static_cast<AsioOperation*>(owner.get());
        std::unique_lock held{*self.lock_, std::defer_lock};
        if (self.lock_.get() != &reactor) held.lock();
        if (!self.work_) return nullptr; // Its handler is on the way.
        self.is_finished_ = true;
        self.unposted_.reset();
        self.post_again_.stop();
        self.work_.reset();
        return std::make_shared<std::optional<Parts>>(std::exchange(self.parts_, std::nullopt));
    }

    void post() noexcept
    try {
        const auto self = this->shared_from_this();
        was_dropped_ = false;
        boost::asio::require(parts_->executor, boost::asio::execution::blocking.never)
            .execute(Step{dispatch, self});
        // While a context is being destroyed, its strands drop what is posted. The handler must not
        // be destroyed here, under the lock, so it waits for abandon().
        unposted_ = was_dropped_ ? self : nullptr;
    } catch (const std::exception&) {
        os::release_reserve();
        unposted_ = this->weak_from_this().lock();
        post_again_.set_after(std::chrono::milliseconds{1});
    }

    static void dispatch(std::shared_ptr<AsioOperation> self)
    {
        // Another thread may still hold the lock under which it finished us. What that thread has
        // yet to send, such as the ACK for our message, must leave before the handler runs.
        const std::shared_ptr<Lockable> lock = self->lock_; // It keeps the Reactor.
        lock->lock();
        // A handler mostly starts the next operation, and the context should not fall idle before.
        const os::WorkGuard while_it_runs{*self->work_};
        self->work_.reset(); // Until now that thread held us too, so abandon() had to find us.
        lock->unlock();
        if (!self->parts_->handler_executor) return invoke(std::move(self));

        self->parts_->executor = {}; // A handler on another executor must not keep this one busy.
        // A copy would share Asio's reference count among threads, whose fence TSan cannot see.
        const auto executor = *std::move(self->parts_->handler_executor);
        executor.execute(Step{invoke, std::move(self)});
    }

    static void invoke(std::shared_ptr<AsioOperation> self)
    {
        if (self->take_back_) {
            const Locked held{*self->lock_};
            self->is_invoked_ = true;
        }
        if (self->before_handler && !self->failure_.code)
            std::apply(self->before_handler, *self->parts_->results);
        auto function = std::move(self->parts_->handler);
        auto results = *std::move(self->parts_->results);
        Failure failure = std::move(self->failure_);
        self->parts_.reset();
        self.reset();

        const auto call = [&](auto& handler, auto outcome) {
            std::apply(
                [&](auto&... each) {
                    handler(outcome, Handles::make<Results>(std::move(each))...);
                },
                results);
        };
        if (function.index() == 0) return call(std::get<0>(function), failure.code);
        call(std::get<1>(function), failure.code ? exception_for(std::move(failure)) : nullptr);
    }

    std::shared_ptr<Lockable> lock_;
    std::optional<os::WorkGuard> work_;
    std::optional<Parts> parts_;
    Failure failure_;
    bool is_finished_ = false;
    bool is_cancelled_ = false;
    std::atomic<bool> was_dropped_ = false;
    bool is_invoked_ = false; // Set only where take_back_ is.
    std::function<void()> react_;
    TakeBack take_back_;
    os::Timer post_again_;
    std::shared_ptr<AsioOperation> unposted_; // Itself, while Asio does not have it.
};

// Call these before taking the lock: if the start throws, the handler is destroyed without it.

/// An operation of cm/.
template <class... Results>
Pending<typename Stored<Results>::type...>
make_pending(cm::Runtime& runtime, const Executor& executor, Handler<Results...>&& handler)
{
    return AsioOperation<Results...>::make(runtime, runtime.shared(), executor, std::move(handler));
}

/// An operation of a queue.
template <class... Results>
Pending<Results...> make_pending(verbs::Queue& queue, const Executor& executor,
                                 Handler<Results...>&& handler)
{
    return AsioOperation<Results...>::make(queue.context().reactor(), queue.shared_lock(), executor,
                                           std::move(handler));
}

} // namespace ndcm::ndi::detail
