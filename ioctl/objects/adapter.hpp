#pragma once

#include <ioctl/object.hpp>
#include <ndi/memory.hpp>
#include <uapi/nd.h>

namespace ndcm::ioctl {

/// The private data of a request; and of a reply or a reject, for which ND has one limit.
inline constexpr std::size_t max_caller_data = cep::DataLimits{}.request;
inline constexpr std::size_t max_callee_data = cep::DataLimits{}.reject;

/// The device's defaults, changed by the environment.
[[nodiscard]] ndi::Options device_options();

/// One local address, and the limits that the device enforces on it.
class Adapter : public Object {
public:
    static constexpr const char* noun = "adapter";

    Adapter(Engine& engine, const ndi::Address& local);

    /// @throws StatusError if no adapter has that id.
    [[nodiscard]] static std::shared_ptr<Adapter> open(Engine& engine, std::uint64_t id);

    [[nodiscard]] Engine& engine() const { return engine_; }
    [[nodiscard]] const ndi::Adapter& device() const { return device_; }
    [[nodiscard]] const ndi::AdapterInfo& info() const { return info_; }
    [[nodiscard]] const ndcm_nd_adapter_info& limits() const { return limits_; }

    /// The environment's options at the time it was opened, with its own fabric.
    [[nodiscard]] const ndi::Options& options() const { return options_; }

    /// Its own address, with the port of `address`. @throws StatusError unless that is its own or
    /// the wildcard.
    [[nodiscard]] ndi::Address own(const ndi::Address& address) const;

private:
    Engine& engine_;
    ndi::Options options_ = device_options();
    ndi::Adapter device_;
    ndi::AdapterInfo info_ = device_.info();
    ndcm_nd_adapter_info limits_;
};

/// The addresses on which an adapter opens: hardware first, and loopback last.
[[nodiscard]] std::vector<ndi::Address> served_addresses(const Engine& engine);

class Pd : public Object {
public:
    static constexpr const char* noun = "protection domain";

    explicit Pd(Adapter& adapter) : adapter_{share(adapter)}, domain_{adapter.device()} {}

    [[nodiscard]] Adapter& adapter() const { return *adapter_; }
    [[nodiscard]] const ndi::ProtectionDomain& domain() const { return domain_; }

private:
    std::shared_ptr<Adapter> adapter_;
    ndi::ProtectionDomain domain_;
};

} // namespace ndcm::ioctl
