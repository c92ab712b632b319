#pragma once

#include <ndi/os/errors.hpp>
#include <ndi/roce/context.hpp>
#include <ndi/roce/id.hpp>

namespace ndcm::ndi::roce {

/// One of the Manager's listeners, with its sockets.
class ListenId final : public cm::ListenId, verbs::Observer {
public:
    ListenId(Agent& agent, verbs::Context& context, const Address& address, const Options& options,
             Owner& owner)
        : cm::ListenId{owner},
          agent_{agent},
          context_{context.shared_from_this()},
          socket_{agent.sockets().at(address)},
          address_{address.with_port(socket_->address().port)},
          options_{options}
    {
        if (!address.ip.is_loopback()) standard_socket_ = agent.sockets().on_standard_port(address);
        if (!agent.listen_ids.emplace(address_, this).second)
            throw Error{os::port_in_use(address_)};
        if (!listen_on(agent.manager())) {
            agent.listen_ids.erase(address_);
            throw Error{os::port_in_use(address_)};
        }
        context.add(*this);
        socket_->try_own();
    }

    ~ListenId() override // NOLINT(bugprone-exception-escape): no event's variant is valueless.
    {
        agent_.listen_ids.erase(address_);
        agent_.manager().stop_listening(agent_.now(), address_);
        agent_.pump();
    }

    [[nodiscard]] Address address() const override { return address_; }

    std::shared_ptr<cm::Id> take_request() override
    {
        cep::Manager& manager = agent_.manager();
        while (const std::optional<cep::CommId> id = manager.take_request(address_)) {
            const cep::Path ends = manager.find(*id)->ends;
            try {
                const auto source = std::make_shared<SourceAddress>(*context_, ends.local);
                return std::make_shared<Id>(agent_, *source, cep::Side::passive, *id);
            } catch (const std::bad_alloc&) {
                constexpr auto reason = cep::RejectReason::no_resources;
                const Failure cause = os::out_of_memory(Phase::accept, "take the request");
                manager.handle(agent_.now(), *id, cep::QpFailed{reason});
                manager.release(agent_.now(), *id);
                agent_.pump_soon();
                owner().on_refusal({ends.remote, reason, cause.message});
            }
        }
        return nullptr;
    }

    /// In the child of a fork() it receives nothing until the parent has closed it or ended, or
    /// the child asks for a request. A call that it merely inherited must not take the parent's
    /// packets.
    void on_fork() { wait_for_parent_.set(agent_.now()); }

    void on_asked() override
    {
        if (!socket_->is_inherited()) return;
        wait_for_parent_.stop();
        socket_->try_own();
        socket_->take_over();
        if (standard_socket_) standard_socket_->take_over();
    }

    /// False if another listener has the port.
    bool listen_on(cep::Manager& manager) const
    {
        return !manager.listen(address_, options_.backlog, cm::tuned(agent_.settings, options_),
                               cm::timing_of(options_));
    }

    void on_request() const { owner().on_ready(); }

    void on_refused(const cep::Manager::Refusal& refusal) const
    {
        using cep::RejectReason;
        const auto [ends, reason, mtu] = refusal;
        std::string why = "it is malformed, or asks for what we do not offer";
        if (reason == RejectReason::invalid_mtu && mtu >= cep::Mtu::b256 &&
            mtu <= cep::Mtu::b4096) {
            why = fmt::format("it asks for a path MTU of {}, and our mtu option allows {}",
                              to_bytes(mtu), to_bytes(options_.mtu));
        }
        if (reason == RejectReason::invalid_gid)
            why = "its addresses are not the datagram's, as behind NAT";
        if (reason == RejectReason::stale_connection) why = "we still had a connection to its QP";
        if (reason == RejectReason::no_resources) why = "this context has its limit of connections";
        owner().on_refusal({ends.remote, reason, why});
    }

private:
    void on_removed(const Failure& cause) override { fail(cause.code); }

    void look_for_parent()
    {
        if (!socket_->try_own()) return wait_for_parent_.set_after(std::chrono::milliseconds{50});
        on_asked();
        owner().on_ready();
    }

    Agent& agent_;
    std::shared_ptr<verbs::Context> context_;
    Socket socket_;
    Socket standard_socket_; // For Linux peers and adapters.
    Address address_;
    Options options_;
    os::Timer wait_for_parent_{context_->reactor(), [this] { look_for_parent(); }};
};

} // namespace ndcm::ndi::roce
