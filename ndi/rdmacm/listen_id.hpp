#pragma once

#include <ndi/cm/explain.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/rdmacm/causes.hpp>
#include <ndi/rdmacm/id.hpp>

#include <climits>

namespace ndcm::ndi::rdmacm {

/// A listening id. It has a channel of its own, which is read only when a request is wanted: the
/// kernel's backlog counts just the requests that are still unread.
class ListenId final : public cm::ListenId, verbs::Observer {
public:
    ListenId(Provider& provider, const Address& address, const Options& options, Owner& owner)
        : cm::ListenId{owner},
          provider_{provider},
          options_{options},
          channel_{open_channel()},
          address_{address},
          watcher_{std::in_place, provider.runtime(), channel_->fd,
                   [this] {
                       watcher_->enable(false);
                       this->owner().on_ready();
                   }},
          retry_{provider.runtime(), [this] {
                     listen_again();
                     if (error()) this->owner().on_ready();
                 }}
    {
        provider.channel(); // For the requests.
        listen();
        provider.listen_ids[address_] = this;
    }

    ~ListenId() override
    {
        // After a fork() a new ListenId may have the address.
        std::erase_if(provider_.listen_ids,
                      [this](const auto& entry) { return entry.second == this; });
    }

    [[nodiscard]] Address address() const override { return address_; }

    std::shared_ptr<cm::Id> take_request() override
    {
        if (!channel_) return nullptr;
        while (const std::optional<Event> event = next_event(channel_)) {
            if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) set_error(Errc::device_removed);
            if (event->type == RDMA_CM_EVENT_ADDR_CHANGE) {
                provider_.on_address_moved();
                tries_left_ = most_tries;
                listen_again();
            }
            if (event->type != RDMA_CM_EVENT_CONNECT_REQUEST) continue;
            if (auto admitted = admit(*event)) return admitted;
        }
        watcher_->enable(true);
        return nullptr;
    }

    void on_fork()
    {
        unlink();
        watcher_.reset();
        retry_.stop();
        ids_.clear();
        channel_.reset();
        fail(Errc::forked);
    }

private:
    static constexpr std::chrono::milliseconds retry_interval{100};
    static constexpr int most_tries = 100;

    /// The backlog also sizes an iWARP driver's queue of TCP connections. When that overflows, siw
    /// strands a connection, and later frees the listener in its place. So the driver gets room.
    static bool listen_on(const IdHandle& id, int backlog)
    {
        constexpr int least_for_driver = 1024;
        if (rdma_listen(id.get(), std::max(backlog, least_for_driver)) != 0) return false;
        // A second call is refused, but only after it has set the limit on unread requests.
        if (backlog < least_for_driver) rdma_listen(id.get(), backlog);
        return true;
    }

    void listen()
    {
        const Address address = address_;
        const IdHandle id = bind_next(address);
        address_ = address.with_port(local_address(id).port);
        if (address.ip.is_wildcard()) {
            check_served(address);
        } else {
            const SourceAddress source{provider_.port_of(id)};
            source.context().add(*this);
            if (!source.device().has(Quirk::runs_over_tcp) && options_.mtu < source.mtu()) {
                base::fail(Errc::not_supported,
                           "the path MTU here is {}, and the kernel will not lower it to {}; lower "
                           "the interface's MTU instead",
                           to_bytes(source.mtu()), to_bytes(options_.mtu));
            }
        }

        // IPv4 gets an id of its own, since iWARP drivers lose its requests on one for both.
        if (address.ip == cep::IpAddress{})
            bind_next({{cep::IpAddress::v4(0, 0, 0, 0), address_.port}});

        // The kernel holds the backlog to net.rdma_ucm.max_backlog.
        const auto backlog = static_cast<int>(std::min<std::size_t>(options_.backlog, INT_MAX));
        for (const IdHandle& bound : ids_) {
            if (listen_on(bound, backlog)) continue;
            if (errno == EADDRINUSE) throw Error{os::port_in_use(address)};
            os::fail_with_errno("listen on " + address.to_string());
        }
    }

    /// The address has moved to another port, and the old id hears nothing there. The new port may
    /// take a while to have it.
    void listen_again()
    {
        const auto drop_ids = [this] {
            unlink();
            ids_.clear();
        };
        try {
            drop_ids();
            os::within_memory("listen", [this] { listen(); });
        } catch (const Error& error) {
            drop_ids();
            if (--tries_left_ == 0) return set_error(error.code());
            retry_.set(os::now() + retry_interval);
        }
    }

    IdHandle bind_next(const Address& address)
    {
        IdHandle id = ids_.emplace_back(open_id(channel_));
        set_option(id, RDMA_OPTION_ID_AFONLY, 1);
        if (options_.tos) set_option(id, RDMA_OPTION_ID_TOS, *options_.tos);
        bind_id(id, address);
        return id;
    }

    void on_removed(const Failure& cause) override { fail(cause.code); }

    /// Null if the request was refused.
    std::shared_ptr<cm::Id> admit(const Event& request)
    {
        const Address peer = peer_address(*request.id);
        IdHandle id;
        try {
            // The connection must outlive this listener and its channel.
            const int error = errno_of(rdma_migrate_id(request.id, provider_.channel().get()));
            id = adopt_id(request.id, error == 0 ? provider_.channel() : channel_);
            if (error != 0) throw Error{why_call_failed(Phase::accept, "take the request", error)};

            const std::shared_ptr<SourceAddress> source = provider_.source_of(id);
            const auto admitted =
                std::make_shared<Id>(provider_, *source, cep::Side::passive, id, peer, options_);
            id.reset();
            admitted->on_event(request);
            if (admitted->state() == cep::State::req_rcvd) {
                if (source->device().has(Quirk::listener_owns_requests))
                    admitted->hold_listeners(ids_);
                return admitted;
            }
            owner().on_refusal(admitted->refusal());
        } catch (const Error& error) {
            refuse(id, peer, error.failure());
        } catch (const std::bad_alloc&) {
            refuse(id, peer, os::out_of_memory(Phase::accept, "take the request"));
        }
        return nullptr;
    }

    /// `id` is null if it has been destroyed, which rejects too.
    void refuse(const IdHandle& id, const Address& peer, const Failure& cause)
    {
        const bool is_shortage =
            cause.code == std::errc::not_enough_memory || os::is_shortage(cause.code);
        const auto reason =
            is_shortage ? cep::RejectReason::no_resources : cep::RejectReason::no_qp;
        if (id) reject(id, cm::state_reason(reason).bytes());
        try {
            owner().on_refusal({peer, reason, copy_of(cause).message});
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the listener must go on.
        }
    }

    Provider& provider_;
    Options options_;
    Channel channel_;
    std::vector<IdHandle> ids_;
    Address address_;
    std::optional<os::Watcher> watcher_;
    os::Timer retry_;
    int tries_left_ = 0;
};

} // namespace ndcm::ndi::rdmacm
