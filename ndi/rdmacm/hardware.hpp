#pragma once

#include <cep/endpoint.hpp>
#include <ndi/adapter_info.hpp>
#include <ndi/detail/nic.hpp>
#include <ndi/error.hpp>
#include <ndi/rdmacm/abilities.hpp>
#include <ndi/rdmacm/async_events.hpp>
#include <ndi/rdmacm/channel.hpp>
#include <ndi/rdmacm/library_context.hpp>
#include <ndi/rdmacm/owned.hpp>

#include <unordered_map>
#include <unordered_set>

namespace ndcm::ndi::rdmacm {

using detail::Dependent;

class Cq;
class Domain;
class Qp;
class QpBase;

Gid to_gid(const ibv_gid_entry& entry);

/// Omni-Path has codes for 8 and 10 KiB, which count as the largest that the verbs know.
inline cep::Mtu to_mtu(unsigned code)
{
    return static_cast<cep::Mtu>(std::clamp<unsigned>(code, IBV_MTU_256, IBV_MTU_4096));
}

/// A QP that has had completions, and has yet to act on them.
class Unsettled : public boost::intrusive::list_base_hook<detail::AutoUnlink,
                                                          boost::intrusive::tag<Unsettled>> {
public:
    virtual void settle() = 0;

protected:
    ~Unsettled() = default;
};

/// One RDMA device, opened for one Runtime. The context is our own, and so are its events.
class Hardware final : public detail::Nic {
public:
    /// `library` is librdmacm's context of the device. `sentinel`, if any, is an id that is bound
    /// to the device, and so hears of its removal. An adapter's driver tells our context as well.
    Hardware(detail::Runtime& runtime, const ibv_context& library, Id sentinel);

    [[nodiscard]] const Capabilities& capabilities() const override { return abilities_.can; }
    std::shared_ptr<detail::Domain> create_domain() override;
    std::shared_ptr<detail::Cq> create_cq(std::size_t capacity, bool shared) override;

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const cep::Settings& settings() const { return settings_; }
    [[nodiscard]] const Abilities& abilities() const { return abilities_; }
    [[nodiscard]] bool has(Quirk quirk) const { return abilities_.driver.has(quirk); }
    [[nodiscard]] AsyncEvents& async_events() { return async_events_; }
    [[nodiscard]] bool is_watched_by(const rdma_cm_id* id) const { return sentinel_.get() == id; }

    /// Null once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_context>& handle() const { return context_; }
    [[nodiscard]] const std::shared_ptr<ibv_comp_channel>& completion_channel() const
    {
        return channel_;
    }

    /// These throw once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_context>& context() const;
    [[nodiscard]] ibv_port_attr port(std::uint8_t number) const;

    [[nodiscard]] bool is_port_down(std::uint8_t number) const;

    /// At least so many bytes are locked for a queue of `entries`.
    [[nodiscard]] std::size_t locked_by_queue(std::size_t entries) const
    {
        return has(Quirk::software_queues) ? 0 : entries * sizeof(ibv_sge);
    }

    /// Returns `make()`, which locks memory and gives null if it fails. Idle bounce buffers may be
    /// what it lacks, so it is tried once more without them.
    auto* with_locked_memory(const auto& make)
    {
        auto* made = make();
        return made == nullptr && errno == ENOMEM && free_idle_bounces() ? make() : made;
    }

    /// The entries of all its GID tables. None once it is removed, or on iWARP.
    [[nodiscard]] std::vector<ibv_gid_entry> gids() const;

    /// Fails and frees everything.
    void remove();

    /// Fails everything in the child of a fork(), and frees only what is the child's alone.
    void on_fork();

    /// If so, nothing may be asked of the kernel, nor any queue touched: they are the parent's.
    [[nodiscard]] bool is_inherited() const { return forks_ != detail::fork_count(); }

    void on_port_change(std::uint8_t port_number, bool is_up);

    /// Lets the QPs that have had completions act on them. That may poll again, so it is kept apart
    /// from the polling, whose order it would upset.
    void settle_qps();
    void settle_qps_soon();

    // For the device's events and completions. Each object enters itself, and leaves when it goes.
    std::unordered_map<std::uint32_t, Qp*> qps;
    std::unordered_map<std::uint32_t, QpBase*> attached; // The caller's.
    std::unordered_map<const ibv_cq*, Cq*> cqs;
    std::unordered_set<Domain*> domains;
    boost::intrusive::list<Unsettled, boost::intrusive::base_hook<Unsettled::list_base_hook>,
                           boost::intrusive::constant_time_size<false>>
        unsettled;

private:
    void close();
    bool free_idle_bounces();
    void on_completion_events();

    std::uint64_t forks_ = detail::fork_count();
    std::string name_;
    LibraryContext library_context_;
    Id sentinel_;
    std::shared_ptr<ibv_context> context_;
    std::shared_ptr<ibv_comp_channel> channel_;
    Abilities abilities_;
    cep::Settings settings_;
    AsyncEvents async_events_;
    std::optional<detail::Watch> completion_events_;
    detail::Timer settle_soon_;
};

} // namespace ndcm::ndi::rdmacm
