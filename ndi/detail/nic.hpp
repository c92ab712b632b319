#pragma once

#include <ndi/capabilities.hpp>
#include <ndi/detail/runtime.hpp>

namespace ndcm::ndi::detail {

class Cq;
class Domain;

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

protected:
    explicit Nic(Runtime& runtime) : runtime_{runtime} {}

private:
    Runtime& runtime_;
    std::weak_ptr<Domain> default_domain_;
};

/// Throws unless `size` is from `least` to `most`.
void check_size(std::string_view what, std::size_t size, std::size_t least, std::size_t most);

} // namespace ndcm::ndi::detail
