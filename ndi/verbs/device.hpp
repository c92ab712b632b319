// verbs/ is the data path, the same on both fabrics: devices, domains, regions, windows and queues.
// It knows neither Asio nor connections. A fabric derives from these classes.
//
// Threading (os/mutex.hpp has the order of the locks):
// - A Device and its Pd, Mr and Mw belong to the process, and any thread may call them. They take
//   the device lock themselves, and never hold it across a registration.
// - A Cq, Srq or Qp belongs to one Context. The caller holds the queue's lock, unless a member says
//   otherwise. Make and destroy queues without any lock but the context's.
// - Nothing here calls up into cm/. A Qp leaves events for it, and defers a call.
#pragma once

#include <ndi/adapter_info.hpp>
#include <ndi/base/statistics.hpp>
#include <ndi/error.hpp>
#include <ndi/os/block_pool.hpp>
#include <ndi/os/reactor.hpp>

struct ibv_context;
struct ibv_qp;

namespace ndcm::ndi::verbs {

class Cq;
class Pd;
class Qp;
class Queue;
class Srq;
struct QpParts;

/// If not, every device can make the QP.
[[nodiscard]] bool exceeds_default_sizes(const QpParts& parts);

/// Lowers the sizes that are at most their defaults to the device's limits. Throws for any other
/// that is out of range.
void fit_sizes(QpParts& parts, const Capabilities& can);

struct CqSpec {
    std::size_t capacity = 0;
    bool is_shared = true; // If not, it is one QP's own, and has room for all its requests.
    std::size_t vector = 0;
};

/// One RDMA device, or the whole roce fabric. Only what was made on one Device works together.
class Device : public std::enable_shared_from_this<Device>, public ListHook, Pinned {
public:
    virtual ~Device();

    /// The process's open device that `is_wanted`, or else the one that `open` makes.
    static std::shared_ptr<Device> shared(const std::function<bool(const Device&)>& is_wanted,
                                          const std::function<std::shared_ptr<Device>()>& open);

    /// Never changes.
    [[nodiscard]] virtual const Capabilities& capabilities() const = 0;

    [[nodiscard]] virtual std::shared_ptr<Pd> create_pd() = 0;

    /// The same one for as long as anything uses it.
    [[nodiscard]] std::shared_ptr<Pd> default_pd();

    /// As native::handle().
    [[nodiscard]] virtual ibv_context* native() const { return nullptr; }

    [[nodiscard]] os::Machine& machine() const { return *machine_; }

    /// The device lock.
    [[nodiscard]] os::Mutex& mutex() const { return mutex_; }

protected:
    explicit Device(std::shared_ptr<os::Machine> machine = os::Machine::real())
        : machine_{std::move(machine)}
    {}

private:
    std::shared_ptr<os::Machine> machine_;
    mutable os::Mutex mutex_{os::Rank::device};
    std::weak_ptr<Pd> default_pd_;
    bool is_registered_ = false;
};

/// Hears, under the context lock, what happens to a device. It leaves by being destroyed. Only
/// on_removed() may destroy an Observer.
class Observer : public TaggedHook<Observer> {
public:
    virtual void on_removed(const Failure& cause) = 0;
    virtual void on_adapter_event(const AdapterEvent& /*event*/) {}
    virtual void on_port(std::uint8_t /*number*/, bool /*is_up*/) {}

protected:
    ~Observer() = default;
};

/// A Device as one execution context has opened it: the queues there, and their events.
class Context : public std::enable_shared_from_this<Context>, Pinned {
public:
    virtual ~Context() = default;

    [[nodiscard]] os::Reactor& reactor() const { return reactor_; }
    [[nodiscard]] Device& device() const { return *device_; }
    [[nodiscard]] const Capabilities& capabilities() const { return capabilities_; }
    [[nodiscard]] Statistics& statistics() const { return *statistics_; }

    /// Where its queues keep their entries. Needs no lock.
    [[nodiscard]] std::pmr::memory_resource& queue_memory() { return queue_memory_; }

    /// Brings statistics() up to date. A QP counts by itself, so that threads share no counter.
    void publish_counters();

    [[nodiscard]] virtual std::shared_ptr<Cq> create_cq(const CqSpec& spec);
    [[nodiscard]] virtual std::shared_ptr<Srq> create_srq(std::shared_ptr<Pd> pd, std::size_t depth,
                                                          std::size_t max_buffers);

    /// Does the work that a poll must do, unless another thread is at it. `found_nothing` says that
    /// the poll has so far. True if there may be new completions. The caller holds no lock.
    virtual bool progress(bool found_nothing) = 0;

    /// Needs the context lock.
    void add(Observer& observer) { observers_.push_back(observer); }

    /// Why the device is out of reach for good, or null. Needs no lock.
    [[nodiscard]] const Failure* removal() const { return is_removed_ ? &removal_ : nullptr; }

    /// Throws that, if there is one.
    void check_present() const;

    /// Takes the table lock.
    [[nodiscard]] std::unique_lock<os::Mutex> lock_table();

protected:
    Context(os::Reactor& reactor, std::shared_ptr<Device> device,
            std::shared_ptr<Statistics> statistics = std::make_shared<Statistics>());

    [[nodiscard]] List<Observer, Observer>& observers() { return observers_; }
    [[nodiscard]] List<Queue>& queues() { return queues_; } // Needs the table lock.

    /// Tells the observers and then the queues, so that a connection ends with this cause rather
    /// than with its QP's failure. Needs the context lock.
    void announce_removal(Failure cause);

private:
    friend Queue;

    os::Reactor& reactor_;
    std::shared_ptr<Device> device_;
    const Capabilities& capabilities_ = device_->capabilities();
    std::shared_ptr<Statistics> statistics_;
    List<Observer, Observer> observers_;
    Failure removal_;
    std::atomic<bool> is_removed_ = false;
    os::Mutex table_mutex_{os::Rank::table};
    List<Queue> queues_; // Under that.
    os::BlockPool queue_memory_;
};

/// The Failure for a device of this `name` that has gone.
Failure device_removed(std::string_view name);

/// One local address on one port of a Context, which is what an Adapter stands for. It never
/// changes, and needs no lock. It keeps the Reactor.
class SourceAddress : public std::enable_shared_from_this<SourceAddress>, Pinned {
public:
    virtual ~SourceAddress() = default;

    [[nodiscard]] Context& context() const { return *context_; }
    [[nodiscard]] const Address& address() const { return address_; }
    [[nodiscard]] virtual Fabric fabric() const = 0;
    [[nodiscard]] virtual AdapterInfo info() const = 0;
    [[nodiscard]] virtual bool tells_closed_port() const { return true; } // As in info().

    /// Checks `parts`, fills in what is empty, and makes the QP.
    [[nodiscard]] std::shared_ptr<Qp> create_qp(QpParts parts);

    /// Wraps a QP of the caller's, which can then be moved and nothing else.
    [[nodiscard]] virtual std::shared_ptr<Qp> wrap_qp(ibv_qp& qp);

protected:
    SourceAddress(Context& context, const Address& address)
        : reactor_{context.reactor().shared_from_this()},
          context_{context.shared_from_this()},
          address_{address.with_port(0)}
    {}

    [[nodiscard]] virtual std::shared_ptr<Qp> create_checked_qp(QpParts parts) = 0;

private:
    std::shared_ptr<os::Reactor> reactor_;
    std::shared_ptr<Context> context_;
    Address address_;
};

} // namespace ndcm::ndi::verbs
