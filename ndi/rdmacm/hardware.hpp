#pragma once

#include <cep/endpoint.hpp>
#include <ndi/adapter_info.hpp>
#include <ndi/detail/nic.hpp>
#include <ndi/error.hpp>
#include <ndi/rdmacm/abilities.hpp>
#include <ndi/rdmacm/channel.hpp>

#include <unordered_map>

namespace ndcm::ndi::rdmacm {

using detail::Dependent;

class Cq;
class Qp;

/// Throws the error for errno, naming the limit on locked memory where that may be the cause.
[[noreturn]] void fail_in_verbs(std::string_view action);

/// Shares a verbs object, and keeps those that it was made from until it is destroyed. So they go
/// in an order that the device allows, however their holders let go. Throws if `object` is null.
template <class T, class... Parents>
std::shared_ptr<T> own(T* object, int (*destroy)(T*), std::string_view action, Parents... parents)
{
    if (object == nullptr) fail_in_verbs(action);
    return {object,
            [destroy, keep = std::optional{std::tuple{std::move(parents)...}}](T* done) mutable {
                destroy(done);
                keep.reset();
            }};
}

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

    /// The entries of all its GID tables. None once it is removed, or on iWARP.
    [[nodiscard]] std::vector<ibv_gid_entry> gids() const;

    /// Fails and frees everything.
    void remove();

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
    void on_async_events();
    void on_async_event(const ibv_async_event& event);
    void on_completion_events();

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
