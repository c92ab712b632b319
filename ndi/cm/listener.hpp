#pragma once

#include <ndi/cm/connection.hpp>
#include <ndi/os/errors.hpp>

#include <boost/asio/post.hpp>

namespace ndcm::ndi::cm {

/// What is behind a Listener: it pairs the calls that pend with the requests of its ListenIds.
///
/// Only handles own it, and never let go under a lock. Its constructor and destructor take the
/// context lock.
class Listener final : ListenId::Owner, Pinned {
public:
    using Executor = Connection::Executor;
    using RefusalHandler = std::function<void(const Refusal&)>;

    Listener(Runtime& runtime, Executor executor, const Address& address, const Options& options)
        : runtime_{runtime.shared()}, executor_{std::move(executor)}, options_{options}
    {
        check_size("the backlog", options.backlog, 1, Options::max_backlog);
        const Locked held{runtime};
        options_.fabric = runtime.choose(address, options.fabric);
        check_qp_sizes(address);
        Ids ids = listen(address, options.fabric == Fabric::automatic);
        work_.emplace(runtime);
        ids_ = std::move(ids);
        address_ = ids_.front()->address();
    }

    virtual ~Listener() { locked(*this)->end(aborted()); }

    // These need no lock.
    void lock() { runtime_->lock(); }
    void unlock() { runtime_->unlock(); }
    [[nodiscard]] Runtime& runtime() const { return *runtime_; }
    [[nodiscard]] const Executor& executor() const { return executor_; }
    [[nodiscard]] const Address& address() const { return address_; }
    [[nodiscard]] Fabric fabric() const { return options_.fabric; }

    void get_request(const Pending<std::shared_ptr<Connection>>& done)
    {
        if (ending_) return done->finish(ending_, {});
        pending_.keep_late_results(done, [this](std::shared_ptr<Connection>& request) {
            taken_back_.push_back(std::move(request));
            on_ready();
        });
        pending_.add(done);
        for (const auto& id : ids_) id->on_asked();
        on_ready();
    }

    /// Returns the earlier one, to be destroyed without the lock: it may own anything.
    [[nodiscard]] std::shared_ptr<void> set_refusal_handler(std::shared_ptr<RefusalHandler> handler)
    {
        return std::exchange(on_refusal_, std::move(handler));
    }

    void cancel() { pending_.cancel(); }

    void end(error_code error)
    {
        ending_ = error;
        pending_.stop_taking_back();
        pending_.finish_all({error});
        for (const auto& request : taken_back_) request->close();
        ids_.clear();
        work_.reset();
    }

private:
    using Ids = std::vector<std::unique_ptr<ListenId>>;

    /// So that they do not fail every accept. A wildcard has no one device to ask.
    void check_qp_sizes(const Address& address) const
    {
        verbs::QpParts parts = qp_parts(options_);
        Capabilities can;
        can.max_depth_alone = can.max_buffers = can.max_inline = INT32_MAX;
        if (!address.ip.is_wildcard() && verbs::exceeds_default_sizes(parts))
            can = runtime_->open(address.with_port(0), fabric())->context().capabilities();
        verbs::fit_sizes(parts, can);
    }

    /// A connect to loopback may choose another fabric than a wildcard does, and must be heard too.
    [[nodiscard]] Ids listen(const Address& address, bool is_automatic)
    {
        Ids ids;
        const auto add = [&](Fabric fabric, const Address& local) {
            ids.push_back(runtime_->provider(fabric).listen(local, options_, *this));
        };
        const Address loopback{{cep::IpAddress::v4(127, 0, 0, 1)}};
        const Fabric other = is_automatic && address.ip.is_wildcard()
                                 ? runtime_->choose(loopback, Fabric::automatic)
                                 : fabric();

        // A port that one fabric picks may be taken on the other.
        for (int tries_left = address.port == 0 ? 16 : 1;; ids.clear()) {
            try {
                add(fabric(), address);
                if (other == fabric()) return ids;
                const Address picked = address.with_port(ids.front()->address().port);
                for (const os::Interface& interface : runtime_->machine().interfaces()) {
                    const Address local = interface.address.with_port(picked.port);
                    if (interface.up && local.ip.is_loopback() && picked.covers(local))
                        add(other, local);
                }
                return ids;
            } catch (const Error& error) {
                if (error.code() != Errc::address_in_use || --tries_left == 0) throw;
            }
        }
    }

    void on_ready() override
    {
        if (runtime_->is_shut_down()) return; // The calls that pend have lost their handlers.
        for (; !pending_.empty() && !taken_back_.empty(); taken_back_.pop_front())
            pending_.finish_oldest(std::move(taken_back_.front()));
        // Each id in turn, so that a busy one does not starve the others.
        for (std::size_t empty = 0; !pending_.empty() && empty < ids_.size();) {
            std::ranges::rotate(ids_, ids_.begin() + 1);
            empty = serve_from(*ids_.back()) ? 0 : empty + 1;
        }
        const auto failed = std::ranges::find_if(ids_, [](auto& id) { return !!id->error(); });
        if (failed != ids_.end()) end((*failed)->error());
    }

    void on_refusal(Refusal refusal) override
    {
        runtime_->tracing().add(
            TraceCode::refused, cep::Side::passive, {address_, refusal.peer},
            [&] { return fmt::format("refused {}: {}", refusal.peer, refusal.message); });
        constexpr long most_posted = 1024;
        if (!on_refusal_ || runtime_->is_shut_down() || reports_.use_count() > most_posted) return;
        boost::asio::post(executor_, [wanted = std::weak_ptr{on_refusal_}, counted = reports_,
                                      refusal = std::move(refusal)] {
            if (const auto handler = wanted.lock()) (*handler)(refusal);
        });
    }

    /// False if `id` has no request.
    bool serve_from(ListenId& id)
    {
        const std::shared_ptr<Id> request = id.take_request();
        if (!request) return false;

        try {
            pending_.finish_oldest(os::within_memory("take the request", [&] {
                return std::make_shared<Connection>(*runtime_, executor_, options_, request);
            }));
        } catch (const Error& error) {
            constexpr auto reason = cep::RejectReason::no_resources;
            request->handle(cep::QpFailed{reason});
            on_refusal({request->ends().remote, reason, error.what()});
        }
        return true;
    }

    std::shared_ptr<Runtime> runtime_;
    Executor executor_;
    Options options_;
    BusyPollOption busy_poll_{*runtime_, options_};
    Address address_;
    Ids ids_;
    std::optional<os::WorkGuard> work_;
    WaitList<Unconditional, std::shared_ptr<Connection>> pending_;
    std::list<std::shared_ptr<Connection>> taken_back_; // Destroying one takes the lock.
    std::shared_ptr<RefusalHandler> on_refusal_;
    std::shared_ptr<void> reports_ = std::make_shared<char>(); // Shared by each that is posted.
    error_code ending_;
};

} // namespace ndcm::ndi::cm
