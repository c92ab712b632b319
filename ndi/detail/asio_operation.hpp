// An Operation that ends in an Asio handler.
#pragma once

#include <ndi/async.hpp>
#include <ndi/detail/operation.hpp>

#include <boost/asio/append.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>

namespace ndcm::ndi::detail {

template <class... Results>
class AsioOperation final : public Operation<Results...>,
                            public std::enable_shared_from_this<AsioOperation<Results...>> {
public:
    AsioOperation(Runtime& runtime, const Executor& executor, Handler<Results...> handler)
        : runtime_{runtime}, hold_{runtime}
    {
        constexpr auto tracked = boost::asio::execution::outstanding_work.tracked;
        auto own_executor = boost::asio::get_associated_executor(handler, executor);
        pending_.emplace(Parts{std::move(handler), boost::asio::prefer(executor, tracked),
                               boost::asio::prefer(own_executor, tracked)});
        runtime.add(*this);
    }

    void finish(error_code error, Results... results) override
    {
        if (!pending_) return;
        if (error && this->is_cancelled()) error = boost::asio::error::operation_aborted;
        boost::asio::post(pending_->executor, boost::asio::append(std::move(pending_->handler),
                                                                  error, std::move(results)...));
        pending_.reset();
        hold_.reset();
        this->unlink();
    }

    void on_cancel(Cancel kind, std::function<void()> react) override
    {
        using boost::asio::cancellation_type;
        auto slot = pending_->handler.get_cancellation_slot();
        if (!slot.is_connected()) return;

        react_ = std::move(react);
        // The slot outlives the operation, and is not ours to clear from another thread.
        slot.assign([kind, runtime = runtime_.weak_from_this(),
                     weak = this->weak_from_this()](cancellation_type type) {
            const bool terminal = (type & cancellation_type::terminal) != cancellation_type::none;
            const auto alive = runtime.lock();
            if (!alive || (kind == Cancel::terminal && !terminal)) return;
            const auto held = alive->lock();
            if (const auto self = weak.lock(); self && self->pending_) self->react_();
        });
    }

    std::shared_ptr<void> abandon() override
    {
        return std::make_shared<std::optional<Parts>>(std::exchange(pending_, std::nullopt));
    }

private:
    struct Parts {
        Handler<Results...> handler;
        Executor executor;
        boost::asio::any_completion_executor handler_work;
    };

    Runtime& runtime_;
    std::optional<Hold> hold_;
    std::optional<Parts> pending_;
    std::function<void()> react_;
};

template <class... Results>
Pending<Results...> make_pending(Runtime& runtime, const Executor& executor,
                                 Handler<Results...> handler)
{
    return std::make_shared<AsioOperation<Results...>>(runtime, executor, std::move(handler));
}

} // namespace ndcm::ndi::detail
