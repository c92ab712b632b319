#include <ndi/roce/fabric.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/roce/context.hpp>
#include <ndi/roce/id.hpp>
#include <ndi/roce/listen_id.hpp>
#include <ndi/roce/packet.hpp>

#include <boost/scope_exit.hpp>

namespace ndcm::ndi::roce {
namespace {

/// Joins the parts, and hands each packet that arrives to the Agent or the Context.
class Provider final : public cm::Provider, os::UdpSocket::Receiver {
public:
    explicit Provider(cm::Runtime& runtime) : runtime_{runtime} {}

    std::shared_ptr<verbs::SourceAddress> open(const Address& local) override
    {
        check_usable(local);
        return std::make_shared<SourceAddress>(*context_, local);
    }

    std::unique_ptr<cm::ListenId> listen(const Address& local, const Options& options,
                                         cm::ListenId::Owner& owner) override
    {
        check_usable(local);
        return std::make_unique<ListenId>(agent_, *context_, local, options, owner);
    }

    std::shared_ptr<cm::Id> create_id(verbs::SourceAddress& source, std::uint16_t port,
                                      const Address& peer, const Options& options) override
    {
        return Id::create(agent_, source, port, peer, options);
    }

    [[nodiscard]] Counters counters(const verbs::Context&) const override
    {
        Counters all = statistics_->snapshot();
        agent_.add_counters_to(all);
        return all;
    }

    [[nodiscard]] Agent& agent() { return agent_; }

    void on_idle() override
    {
        wire_.send_held();
        agent_.on_idle();
    }

    void on_fork() override
    {
        wire_.on_fork();
        agent_.on_fork();
    }

    void start_capture(const std::string& path) override { wire_.start_capture(path); }
    void stop_capture() override { wire_.stop_capture(); }

    void set_faults(const Faults& faults) override
    {
        wire_.set_faults(faults);
        removal_due_ = faults.removal ? runtime_.now() + faults.removal->start : cep::Time::max();
        removal_timer_.set(removal_due_);
        remove_if_due();
    }

private:
    /// No timer fires while the context has no work, so opening anything calls this too.
    void remove_if_due()
    {
        if (runtime_.now() < removal_due_) return;
        removal_due_ = cep::Time::max();
        wire_.drop_held();
        std::exchange(context_, make_context())->remove();
    }

    void check_usable(const Address& address)
    {
        remove_if_due();
        if (wire_.is_device_absent())
            fail(Errc::no_device, "no RDMA device: an injected fault has removed roce's");
        wire_.sockets().check_local(address);
    }

    std::shared_ptr<Context> make_context()
    {
        return std::make_shared<Context>(runtime_, wire_, inbox_, statistics_);
    }

    void on_datagram(const cep::Path& path, cep::Bytes packet, std::uint8_t) override
    {
        if (const auto mad = cep::transport::mad_in(packet)) {
            context_->acknowledge(); // What came before a DREQ must be acknowledged first.
            agent_.on_mad(path, *mad);
        } else if (cep::transport::is_congestion_notice(packet)) {
            ++statistics_->counters.congestion_notices;
        } else {
            context_->on_packet(path, packet);
        }
    }

    /// They count as having come to the socket from which their connection answers.
    void on_passed_on(std::span<const Inbox::Packet> packets)
    {
        BOOST_SCOPE_EXIT_ALL(this)
        {
            on_batch_end();
        };
        for (const auto& [from, bytes, endpoint] : packets) {
            cep::Path path = from;
            if (!wire_.sockets().find(from.local)) {
                const Socket own = wire_.sockets().find(Address{from.local}.with_port(0));
                if (!own) continue;
                path.local.port = own->address().port;
            }
            if (endpoint == cep::CommId{}) {
                context_->on_packet(path, bytes);
            } else if (agent_.ids.contains(endpoint)) {
                context_->acknowledge();
                agent_.on_mad(path, bytes, true);
            }
        }
    }

    void on_batch_end() override
    {
        context_->acknowledge();
        agent_.on_batch_end();
    }

    void on_undelivered(const cep::Path& path, cep::Bytes quoted, int error) override
    {
        agent_.on_undelivered(path, quoted, error);
    }

    cm::Runtime& runtime_;
    std::shared_ptr<Statistics> statistics_ = std::make_shared<Statistics>();
    Wire wire_{runtime_, *statistics_, *this};
    Inbox inbox_{runtime_, [this](auto packets) { on_passed_on(packets); }};
    Agent agent_{runtime_, wire_, inbox_, statistics_->counters};
    std::shared_ptr<Context> context_ = make_context(); // An injected removal replaces it.
    cep::Time removal_due_ = cep::Time::max();
    os::Timer removal_timer_{runtime_, [this] { remove_if_due(); }};
};

} // namespace

Agent& agent_of(cm::Runtime& runtime)
{
    return static_cast<Provider&>(runtime.provider(Fabric::roce)).agent();
}

std::unique_ptr<cm::Provider> start(cm::Runtime& runtime)
{
    return std::make_unique<Provider>(runtime);
}

} // namespace ndcm::ndi::roce
