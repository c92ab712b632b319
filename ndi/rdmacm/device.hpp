#pragma once

#include <cep/endpoint.hpp>
#include <ndi/rdmacm/owned.hpp>
#include <ndi/rdmacm/quirks.hpp>
#include <ndi/verbs/device.hpp>

#include <deque>
#include <unordered_map>

namespace ndcm::ndi::rdmacm {

Gid to_gid(const ibv_gid_entry& entry);

/// Omni-Path has codes for 8 and 10 KiB, which count as the largest that the verbs know.
inline cep::Mtu to_mtu(unsigned code)
{
    return static_cast<cep::Mtu>(std::clamp<unsigned>(code, IBV_MTU_256, IBV_MTU_4096));
}

class BouncePool;
class Pd;

/// A domain, a region or a window.
class Resource : public ListHook {
public:
    /// The device has gone, so it must free its verbs objects. The device lock is held.
    virtual void release() = 0;

protected:
    ~Resource() = default;
};

/// The types of asynchronous event that one QP or CQ has had. Any thread may use it.
class QueueEvents {
public:
    /// Each event defers `timer`.
    explicit QueueEvents(os::Timer& timer) : timer_{timer} {}

    void add(ibv_event_type type)
    {
        types_ |= bit(type);
        timer_.defer();
    }

    [[nodiscard]] bool has(ibv_event_type type) const { return (types_ & bit(type)) != 0; }

private:
    static std::uint64_t bit(ibv_event_type type) { return 1ULL << (type % 64U); }

    os::Timer& timer_;
    std::atomic<std::uint64_t> types_ = 0;
};

/// The events for one Context: all that are not of a queue of ours. It needs the device lock.
struct ContextEvents : ListHook {
    /// A Context that does not run gets no more than this.
    static constexpr std::size_t capacity = 65'536;

    os::Timer& timer; // Deferred by each event, and by a removal.
    std::deque<ibv_async_event> events{};
};

/// One RDMA device, opened once for the process. The ibv_context is our own, and so are its events.
class Device final : public verbs::Device {
public:
    /// The one that `library`, which is librdmacm's context, is on. Throws.
    static std::shared_ptr<Device> of(const ibv_context& library, bool wants_paging);

    Device(const ibv_context& library, bool wants_paging);

    [[nodiscard]] const Capabilities& capabilities() const override { return traits_.can; }
    std::shared_ptr<verbs::Pd> create_pd() override;
    [[nodiscard]] ibv_context* native() const override { return handle().get(); }

    [[nodiscard]] bool is(const ibv_device* device) const { return device == device_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const cep::Settings& settings() const { return settings_; }
    [[nodiscard]] const DeviceTraits& traits() const { return traits_; }
    [[nodiscard]] bool has(Quirk quirk) const { return traits_.driver.has(quirk); }

    /// If so, nothing may be asked of the kernel, nor any queue touched: they are the parent's.
    [[nodiscard]] bool is_inherited() const { return forks_ != os::fork_count(); }
    [[nodiscard]] bool is_gone() const { return is_gone_ || is_inherited(); }
    [[nodiscard]] Failure why_gone() const;

    /// These throw once it is gone.
    [[nodiscard]] std::shared_ptr<ibv_context> context() const;
    [[nodiscard]] ibv_port_attr port(std::uint8_t number) const;

    [[nodiscard]] bool is_port_down(std::uint8_t number) const;

    /// The entries of all its GID tables. None once it is gone, or on iWARP.
    [[nodiscard]] std::vector<ibv_gid_entry> gids() const;

    /// At least so many bytes are locked for a queue of `entries`.
    [[nodiscard]] std::size_t locked_by_queue(std::size_t entries) const
    {
        return has(Quirk::software_queues) ? 0 : entries * sizeof(ibv_sge);
    }

    /// Returns `make()`, which locks memory and gives null if it fails. Idle bounce buffers may be
    /// what it lacks, so it is tried once more without them.
    auto* with_locked_memory(const auto& make)
    {
        errno = 0;
        auto* made = make();
        return made == nullptr && errno == ENOMEM && free_idle_bounces() ? make() : made;
    }

    /// Calls `free` for every domain. True if any call gave that.
    bool free_bounces(bool (BouncePool::*free)());

    /// Hands out the asynchronous events that have come.
    void read_events();

    /// Waits up to 100 ms for a QP's IBV_EVENT_QP_LAST_WQE_REACHED.
    void await_last_wqe(const QueueEvents& qp);

    /// From now on, `events` gets those of the ibv_qp or ibv_cq at `object`.
    void subscribe(const void* object, QueueEvents& events);
    void unsubscribe(const QueueEvents& events, const void* object);

    /// Frees its resources and tells its Contexts. In the child of a fork() it frees only what is
    /// the child's alone.
    void remove();

    /// A Context has no ids left on it, and wants no more events.
    void leave(ContextEvents& context);

    // These need the device lock, as does unlinking a Resource. They throw once it is gone.
    void add(Pd& pd);
    void add(Resource& resource) { link(regions_and_windows_, resource); }
    void add(ContextEvents& context) { link(contexts_, context); }

private:
    void link(auto& list, auto& member) const
    {
        if (is_gone()) throw Error{why_gone()};
        list.push_back(member);
    }

    bool free_idle_bounces();
    [[nodiscard]] std::shared_ptr<ibv_context> handle() const;

    std::uint64_t forks_ = os::fork_count();
    const ibv_device* device_;
    bool wants_paging_;
    std::string name_;
    std::function<void()> release_library_;
    std::shared_ptr<ibv_context> context_; // Under the device lock. Null after remove().
    std::shared_ptr<ibv_cq> placeholder_;  // Likewise. See Quirk::refuses_one_offset.
    DeviceTraits traits_;
    cep::Settings settings_;
    std::atomic<bool> is_gone_ = false;
    std::atomic<bool> has_seen_last_wqe_ = false;
    std::atomic<bool> last_wqe_timed_out_ = false;

    // Under the device lock.
    List<Resource> domains_;
    List<Resource> regions_and_windows_;
    List<ContextEvents> contexts_;
    std::unordered_map<const void*, QueueEvents*> queues_;
};

} // namespace ndcm::ndi::rdmacm
