#pragma once

#include <cep/endpoint.hpp>
#include <ndi/adapter_info.hpp>
#include <ndi/detail/nic.hpp>
#include <ndi/error.hpp>
#include <ndi/rdmacm/abilities.hpp>
#include <ndi/rdmacm/channel.hpp>
#include <ndi/rdmacm/owned.hpp>

#include <unordered_map>

namespace ndcm::ndi::rdmacm {

using detail::Dependent;

class Cq;
class Qp;

Gid to_gid(const ibv_gid_entry& entry);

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
    /// `sentinel` is an id that is bound to the device, and so hears of its removal.
    Hardware(detail::Runtime& runtime, Id sentinel);

    [[nodiscard]] const Capabilities& capabilities() const override { return capabilities_; }
    std::shared_ptr<detail::Domain> create_domain() override;
    std::shared_ptr<detail::Cq> create_cq(std::size_t capacity, bool shared) override;

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] bool is_iwarp() const { return settings_.handshake == cep::Handshake::iwarp; }
    [[nodiscard]] const cep::Settings& settings() const { return settings_; }
    [[nodiscard]] Driver driver() const { return driver_; }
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

    /// At least so many bytes are locked for a queue of `entries`. The software drivers lock none.
    [[nodiscard]] std::size_t locked_by_queue(std::size_t entries) const
    {
        return driver_ == Driver::other ? entries * sizeof(ibv_sge) : 0;
    }

    /// The entries of all its GID tables. None once it is removed, or on iWARP.
    [[nodiscard]] std::vector<ibv_gid_entry> gids() const;

    /// Fails and frees everything.
    void remove();

    /// Fails everything in the child of a fork(), and frees only what is the child's alone.
    void on_fork();

    /// If so, nothing may be asked of the kernel, nor any queue touched: they are the parent's.
    [[nodiscard]] bool is_inherited() const { return forks_ != detail::fork_count(); }

    /// Acts on the device's asynchronous events, which may explain a flush or a disconnect.
    void read_async_events();

    /// Lets the QPs that have had completions act on them. That may poll again, so it is kept apart
    /// from the polling, whose order it would upset.
    void settle_qps();
    void settle_qps_soon();

    // For the device's events and completions. Each object enters itself, and leaves when it goes.
    std::unordered_map<std::uint32_t, Qp*> qps;
    std::unordered_map<const ibv_cq*, Cq*> cqs;
    boost::intrusive::list<Unsettled, boost::intrusive::base_hook<Unsettled::list_base_hook>,
                           boost::intrusive::constant_time_size<false>>
        unsettled;

private:
    void close();
    void on_port_down();
    void on_async_event(const ibv_async_event& event);
    void on_completion_events();

    std::uint64_t forks_ = detail::fork_count();
    std::string name_;
    Id sentinel_;
    std::shared_ptr<ibv_context> context_;
    std::shared_ptr<ibv_comp_channel> channel_;
    Driver driver_ = Driver::other;
    Capabilities capabilities_;
    cep::Settings settings_;
    std::optional<detail::Watch> async_events_;
    std::optional<detail::Watch> completion_events_;
    detail::Timer settle_soon_;
};

} // namespace ndcm::ndi::rdmacm
