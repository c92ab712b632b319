#pragma once

#include <ndi/adapter_event.hpp>
#include <ndi/capabilities.hpp>
#include <ndi/counters.hpp>
#include <ndi/detail/runtime.hpp>
#include <ndi/error.hpp>

namespace ndcm::ndi::detail {

class Cq;
class Domain;

/// Whatever holds something of a device, and must let go when the device goes.
class Dependent : public ListHook {
public:
    virtual void on_removed(const Failure& cause) = 0;

protected:
    ~Dependent() = default;
};

/// Hears what happens to a device that is there. It must not destroy another Observer.
class Observer : public TaggedHook<Observer> {
public:
    virtual void on_event(const AdapterEvent& event) = 0;
    virtual void on_port(std::uint8_t number, bool is_up) = 0;

protected:
    ~Observer() = default;
};

/// The maker of queues and domains: one RDMA device, or the whole roce fabric. It serves any number
/// of addresses, and only things from one Nic work together.
class Nic : public std::enable_shared_from_this<Nic>, Pinned {
public:
    virtual ~Nic() = default;

    [[nodiscard]] Runtime& runtime() const { return runtime_; }

    /// Never changes, and needs no lock.
    [[nodiscard]] virtual const Capabilities& capabilities() const = 0;

    [[nodiscard]] virtual std::shared_ptr<Domain> create_domain() = 0;

    /// A queue that is not `shared` is one QP's own, and has room for all its requests.
    [[nodiscard]] virtual std::shared_ptr<Cq> create_cq(std::size_t capacity, bool shared) = 0;

    /// The same one for as long as anything uses it.
    [[nodiscard]] std::shared_ptr<Domain> default_domain()
    {
        std::shared_ptr<Domain> domain = default_domain_.lock();
        if (!domain) default_domain_ = domain = create_domain();
        return domain;
    }

    /// A dependent leaves by being destroyed. Connections hear of a removal before resources, so
    /// that they end with its cause rather than with their QP's failure.
    void add_connection(Dependent& dependent) { dependents_.push_front(dependent); }
    void add_resource(Dependent& dependent) { dependents_.push_back(dependent); }

    /// An observer leaves likewise.
    void add_observer(Observer& observer) { observers_.push_back(observer); }
    [[nodiscard]] List<Observer, Observer>& observers() { return observers_; }

    [[nodiscard]] bool was_removed() const { return removal_.has_value(); }

    /// Throws once the device is removed.
    void check_present() const
    {
        if (removal_) throw Error{*removal_};
    }

    Counters counters;

protected:
    explicit Nic(Runtime& runtime) : runtime_{runtime} {}

    /// Tells the dependents that the device of this `name` has gone.
    void on_removed(std::string_view name);

    /// The same for a device that is out of reach for another `cause`.
    void on_lost(Failure cause);

private:
    Runtime& runtime_;
    std::weak_ptr<Domain> default_domain_;
    List<Dependent> dependents_;
    List<Observer, Observer> observers_;
    std::optional<Failure> removal_;
};

/// `asked`, unless that is at most the `usual` size and the device has less: then its `most`. A
/// default must work on every device.
inline std::size_t fitted(std::size_t asked, std::size_t usual, std::size_t most)
{
    return asked <= usual ? std::min(asked, most) : asked;
}

/// Throws unless `size` is from `least` to `most`.
void check_size(std::string_view what, std::size_t size, std::size_t least, std::size_t most);

} // namespace ndcm::ndi::detail
