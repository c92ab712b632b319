#pragma once

#include <ndi/cm/runtime.hpp>
#include <ndi/rdmacm/context.hpp>

#include <map>

namespace ndcm::ndi::rdmacm {

class Id;
class ListenId;

/// The rdmacm fabric on one Runtime: one event channel for all its connections, and a Context for
/// each device that it has used.
class Provider final : public cm::Provider {
public:
    explicit Provider(cm::Runtime& runtime);

    std::shared_ptr<verbs::SourceAddress> open(const Address& local) override;
    std::unique_ptr<cm::ListenId> listen(const Address& local, const Options& options,
                                         cm::ListenId::Owner& owner) override;
    std::shared_ptr<cm::Id> create_id(verbs::SourceAddress& source, std::uint16_t port,
                                      const Address& peer, const Options& options) override;
    std::shared_ptr<void> reserve_port(const Address& local, bool must_be_unused) override;
    std::shared_ptr<void> watch_address(const Address& local,
                                        const std::function<void()>& on_moved) override;
    void on_fork() override;

    [[nodiscard]] cm::Runtime& runtime() const { return runtime_; }

    /// The child of a fork() opens its own here, and so this may throw.
    const Channel& channel();

    /// Where `id` is bound. Throws if that port is down.
    Port port_of(const IdHandle& id);

    /// The same, with a cache.
    std::shared_ptr<SourceAddress> source_of(const IdHandle& id);

    /// The kernel has told an id so.
    void on_address_moved() { ports_.forget(); }

    /// Each enters itself, and leaves when its id goes.
    std::unordered_map<const rdma_cm_id*, Id*> ids;
    std::map<cep::Address, ListenId*> listen_ids;

private:
    [[nodiscard]] bool is_listening_on(const Address& local) const;
    /// An address, and for a request the device and port that it came in on. Those need not be the
    /// ones that have the address.
    using PortKey = std::tuple<Address, const ibv_context*, std::uint8_t>;

    void on_events();
    std::shared_ptr<Context> context_of(const IdHandle& id);
    std::shared_ptr<SourceAddress> cached(const PortKey& key, const std::function<Port()>& find);

    cm::Runtime& runtime_;
    Channel channel_;
    std::vector<std::shared_ptr<Context>> contexts_;
    os::TtlCache<PortKey, Port> ports_;
    std::optional<os::Watcher> watcher_;
};

} // namespace ndcm::ndi::rdmacm
