// An Operation that ends in an Asio handler.
#pragma once

#include <ndi/async.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/operation.hpp>

#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>

namespace ndcm::ndi::detail {

/// The handler stays here until it runs, so a post that finds no memory loses nothing.
template <class... Results>
class AsioOperation final : public Operation<Results...>,
                            public std::enable_shared_from_this<AsioOperation<Results...>> {
public:
    AsioOperation(Runtime& runtime, const Executor& executor, Handler<Results...> handler)
        : runtime_{runtime}, hold_{runtime}, post_again_{runtime, [this] { post(); }}
    {
        constexpr auto tracked = boost::asio::execution::outstanding_work.tracked;
        auto own_executor = std::visit(
            [&](const auto& any) { return boost::asio::get_associated_executor(any, executor); },
            handler);
        if (!own_executor) throw std::bad_alloc{}; // Which Asio reports so.
        parts_.emplace(Parts{std::move(handler), boost::asio::prefer(executor, tracked),
                             boost::asio::prefer(own_executor, tracked)});
        runtime.add(*this);
    }

    void explain(const Failure& failure) noexcept override
    {
        if (is_pending() && parts_->throws()) failure_ = copy_of(failure);
    }

    void finish(error_code error, Results... results) noexcept override
    {
        if (!is_pending()) return;
        failure_.code = error;
        if (error && this->is_cancelled()) failure_ = {boost::asio::error::operation_aborted};
        parts_->results.emplace(std::move(results)...);
        finished_ = true;
        post();
    }

    void on_cancel(Cancel kind, std::function<void()> react) override
    {
        using boost::asio::cancellation_type;
        auto slot = std::visit([](const auto& any) { return any.get_cancellation_slot(); },
                               parts_->handler);
        if (!slot.is_connected()) return;

        react_ = std::move(react);
        // The slot outlives the operation, and is not ours to clear from another thread.
        slot.assign([kind, runtime = runtime_.weak_from_this(),
                     weak = this->weak_from_this()](cancellation_type type) {
            const bool terminal = (type & cancellation_type::terminal) != cancellation_type::none;
            const auto alive = runtime.lock();
            if (!alive || (kind == Cancel::terminal && !terminal)) return;
            const auto held = alive->lock();
            if (const auto self = weak.lock(); self && self->is_pending()) self->react_();
        });
    }

    std::shared_ptr<void> abandon() override
    {
        const auto keep_alive = std::move(unposted_);
        finished_ = true;
        post_again_.stop();
        hold_.reset();
        return std::make_shared<std::optional<Parts>>(std::exchange(parts_, std::nullopt));
    }

private:
    struct Parts {
        [[nodiscard]] bool throws() const { return handler.index() != 0; }

        Handler<Results...> handler;
        Executor executor;
        boost::asio::any_completion_executor handler_executor;
        std::optional<std::tuple<Results...>> results{};
    };

    /// One size for both steps, so that Asio gives the second the memory of the first.
    struct Step {
        void operator()() { function(std::move(operation)); }

        void (*function)(std::shared_ptr<AsioOperation>);
        std::shared_ptr<AsioOperation> operation;
    };

    [[nodiscard]] bool is_pending() const { return !finished_; }

    void post() noexcept
    try {
        const auto self = this->shared_from_this();
        boost::asio::post(parts_->executor, Step{dispatch, self});
        unposted_.reset();
        hold_.reset();
        this->unlink();
    } catch (const std::exception&) {
        release_reserve();
        unposted_ = this->weak_from_this().lock();
        post_again_.set(now() + std::chrono::milliseconds{1});
    }

    static void dispatch(std::shared_ptr<AsioOperation> self)
    {
        // On another thread, the step that finished us may still be at work. What it has yet to
        // send, such as the ACK for our message, must leave before the application hears of it.
        self->runtime_.lock().unlock();
        self->parts_->executor = {}; // A handler on another executor must not keep this one busy.
        const auto executor = self->parts_->handler_executor;
        executor.execute(Step{invoke, std::move(self)});
    }

    static void invoke(std::shared_ptr<AsioOperation> self)
    {
        Parts parts = *std::exchange(self->parts_, std::nullopt);
        Failure failure = std::move(self->failure_);
        self.reset();

        const auto call = [&](auto& handler, auto outcome) {
            std::apply([&](auto&... results) { handler(outcome, std::move(results)...); },
                       *parts.results);
        };
        if (!parts.throws()) return call(std::get<0>(parts.handler), failure.code);
        call(std::get<1>(parts.handler), exception_for(std::move(failure)));
    }

    Runtime& runtime_;
    std::optional<Hold> hold_;
    std::optional<Parts> parts_;
    Failure failure_;
    bool finished_ = false;
    std::function<void()> react_;
    Timer post_again_;
    std::shared_ptr<AsioOperation> unposted_; // Itself, until then.
};

template <class... Results>
Pending<Results...> make_pending(Runtime& runtime, const Executor& executor,
                                 Handler<Results...> handler)
{
    return std::make_shared<AsioOperation<Results...>>(runtime, executor, std::move(handler));
}

} // namespace ndcm::ndi::detail
