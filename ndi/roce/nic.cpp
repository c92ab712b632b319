#include <ndi/roce/nic.hpp>

#include <ndi/roce/page_check.hpp>
#include <ndi/roce/stack.hpp>

namespace ndcm::ndi::roce {
namespace {

constexpr Capabilities abilities{.max_queue_depth = 1U << 16U,
                                 .max_completions = 1U << 22U,
                                 .max_buffers = detail::most_buffers,
                                 .max_read_buffers = detail::most_buffers,
                                 .max_inline = 1024,
                                 .max_message = std::size_t{1} << 31U,
                                 .max_region = UINT64_MAX,
                                 .max_window = UINT64_MAX,
                                 .max_depth_alone = 1U << 16U,
                                 .max_shared_depth = 1U << 16U,
                                 .max_shared_buffers = detail::most_buffers,
                                 .max_unregistered = std::size_t{1} << 31U};

class Region final : public detail::Region {
public:
    Region(Nic& nic, detail::Domain& domain, rc::DomainId id, const detail::RegionSpec& spec)
        : detail::Region{domain, spec},
          keys_{nic.keys()},
          local_{nic.new_local_key()},
          remote_{nic.new_remote_key()}
    {
        keys_.local[local_] = {id, spec.memory,
                               reinterpret_cast<std::uintptr_t>(spec.memory.data()), spec.access};
        keys_.remote[remote_] = {id, spec.memory, spec.remote_start, spec.access};
    }

    ~Region() override
    {
        windows().revoke_all();
        keys_.local.erase(local_);
        keys_.remote.erase(remote_);
    }

    [[nodiscard]] LocalKey local_key() const override { return local_; }
    [[nodiscard]] RemoteKey remote_key() const override { return remote_; }

private:
    rc::KeyTable& keys_;
    LocalKey local_;
    RemoteKey remote_;
};

class Window final : public detail::Window {
public:
    Window(Nic& nic, detail::Domain& domain) : detail::Window{domain}, nic_{nic} {}
    ~Window() override { close(); }

    RemoteKey next_key() override { return nic_.new_remote_key(); }

    void on_opened(RemoteKey key) { open_key_ = key; }

private:
    void close() override
    {
        // An invalidate may have closed it already, and a region may have its key by now.
        auto& table = nic_.keys().remote;
        const auto open = table.find(std::exchange(open_key_, RemoteKey{}));
        if (open != table.end() && open->second.window_of) table.erase(open);
    }

    Nic& nic_;
    RemoteKey open_key_{};
};

class Cq final : public detail::Cq, detail::Dependent {
public:
    Cq(Nic& nic, std::size_t capacity) : detail::Cq{nic.shared_from_this(), capacity}
    {
        nic.add_resource(*this);
    }

    void collect() override { runtime().poll(); }

private:
    void on_removed(const Failure& cause) override { fail(cause.code); }
};

class Srq final : public detail::Srq, detail::Dependent {
public:
    Srq(detail::Domain& domain, std::size_t depth, std::size_t max_buffers)
        : detail::Srq{domain, depth, max_buffers}
    {
        domain.nic()->add_resource(*this);
    }

private:
    error_code submit(detail::ReceiveQueue::Slot) override
    {
        return domain().nic()->was_removed() ? Errc::device_removed : error_code{};
    }

    void on_removed(const Failure& cause) override { fail(cause.code); }
};

} // namespace

Nic::Nic(Stack& stack) : detail::Nic{stack.runtime()}, stack_{stack} {}

const Capabilities& Nic::capabilities() const
{
    return abilities;
}

std::shared_ptr<detail::Domain> Nic::create_domain()
{
    check_present();
    return std::make_shared<Domain>(*this, rc::DomainId{++domains_made_});
}

std::shared_ptr<detail::Cq> Nic::create_cq(std::size_t capacity, bool)
{
    check_present();
    return std::make_shared<Cq>(*this, capacity);
}

LocalKey Nic::new_local_key()
{
    for (;;) {
        const auto key = static_cast<LocalKey>(stack_.random()());
        if (key != LocalKey{} && key != LocalKey::any && !keys_.local.contains(key)) return key;
    }
}

RemoteKey Nic::new_remote_key()
{
    for (;;) {
        const auto key = static_cast<RemoteKey>(stack_.random()());
        if (key != RemoteKey{} && !keys_.remote.contains(key)) return key;
    }
}

std::shared_ptr<detail::Region> Domain::create_region(const detail::RegionSpec& spec)
{
    nic_.check_present();
    check_pages(spec.memory, spec.access);
    return std::make_shared<Region>(nic_, *this, id_, spec);
}

bool Domain::bind(const detail::Request& request, cep::Qpn qpn) const
{
    const detail::Binding& binding = request.binding;
    const std::shared_ptr<detail::Window> window = binding.window.lock();
    if (!window || binding.region.expired()) return false;
    if (!protection_for(qpn).bind(request.remote, binding.memory, binding.access)) return false;
    static_cast<Window&>(*window).on_opened(request.remote.key);
    return true;
}

std::shared_ptr<detail::Window> Domain::create_window()
{
    nic_.check_present();
    return std::make_shared<Window>(nic_, *this);
}

std::shared_ptr<detail::Srq> Domain::create_srq(std::size_t depth, std::size_t max_buffers)
{
    nic_.check_present();
    return std::make_shared<Srq>(*this, depth, max_buffers);
}

} // namespace ndcm::ndi::roce
