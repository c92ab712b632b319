#pragma once

#include <cep/endpoint.hpp>
#include <ndi/detail/runtime.hpp>
#include <ndi/error.hpp>
#include <ndi/rdmacm/channel.hpp>

#include <unordered_map>

namespace ndcm::ndi::rdmacm {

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

/// Whatever holds something of a device, and must let go when the device goes.
class Dependent : public detail::ListHook {
public:
    virtual void on_removed(const Failure& cause) = 0;

protected:
    ~Dependent() = default;
};

/// One RDMA device, opened for one Runtime. The context is our own, and so are its events.
class Hardware : public std::enable_shared_from_this<Hardware>, detail::Pinned {
public:
    /// `sentinel` is an id that is bound to the device, and so hears of its removal.
    Hardware(detail::Runtime& runtime, Id sentinel);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] bool is_iwarp() const { return settings_.handshake == cep::Handshake::iwarp; }
    [[nodiscard]] const cep::Settings& settings() const { return settings_; }
    [[nodiscard]] const ibv_device_attr& limits() const { return limits_; }
    [[nodiscard]] bool was_removed() const { return context_ == nullptr; }
    [[nodiscard]] bool is_watched_by(const rdma_cm_id* id) const { return sentinel_.get() == id; }

    /// These throw once the device is removed.
    void check_present() const;
    [[nodiscard]] const std::shared_ptr<ibv_context>& context() const;
    [[nodiscard]] const std::shared_ptr<ibv_pd>& pd() const;
    [[nodiscard]] ibv_port_attr port(std::uint8_t number) const;

    /// A dependent leaves by being destroyed. Connections hear of a removal before resources, so
    /// that they end with its cause rather than with their QP's failure.
    void add_connection(Dependent& dependent) { dependents_.push_front(dependent); }
    void add_resource(Dependent& dependent) { dependents_.push_back(dependent); }

    /// Fails and frees everything.
    void remove();

    /// For the device's events. Each QP enters itself, and leaves when it goes.
    std::unordered_map<const ibv_qp*, Qp*> qps;

private:
    [[nodiscard]] Failure removal() const;
    void on_async_events();

    std::string name_;
    Id sentinel_;
    std::shared_ptr<ibv_context> context_;
    std::shared_ptr<ibv_pd> pd_;
    ibv_device_attr limits_{};
    cep::Settings settings_;
    detail::List<Dependent> dependents_;
    std::optional<detail::Watch> async_events_;
};

} // namespace ndcm::ndi::rdmacm
