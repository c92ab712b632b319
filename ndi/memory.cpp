#include <ndi/memory.hpp>

#include <ndi/detail/handles.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/os/pages.hpp>
#include <ndi/verbs/memory.hpp>

namespace ndcm::ndi {

using detail::Handles;

namespace {

/// What holds on every fabric, so that code which passes on one passes on the others.
void check(const verbs::RegionSpec& spec, const Capabilities& can)
{
    const auto start = reinterpret_cast<std::uintptr_t>(spec.memory.data());
    const std::size_t size = spec.memory.size();
    const std::uint64_t page = os::page_size();

    if (has(spec.access, Access::no_snoop)) {
        fail(Errc::not_supported, "no-snoop is not supported: Linux's verbs have no flag to pass "
                                  "it to a device; register without it");
    }
    if (has(spec.access, Access::remote_atomic) && !can.atomics)
        fail(Errc::not_supported,
             "atomics are not supported by this device; register without them");
    if (start == 0 || size == 0)
        fail(Errc::bad_argument,
             "cannot register no memory; requests of length zero need no region");
    if (size > can.max_region) {
        fail(Errc::bad_argument,
             "cannot register {} bytes: this device's limit for one region is {}; "
             "split the memory",
             size, can.max_region);
    }
    if (size - 1 > UINT64_MAX - spec.remote_start)
        fail(Errc::bad_argument, "the region's addresses would wrap around");
    if (!spec.is_start_chosen || spec.remote_start == start) return;

    if (!can.chosen_remote_address) {
        fail(Errc::not_supported, "a chosen remote address is not supported: this device would "
                                  "ignore it; give the peer the region's remote() instead");
    }
    if (spec.remote_start % page != start % page) {
        fail(Errc::bad_argument,
             "the remote address must have the memory's offset in its page, {}; "
             "for a zero-based region, align the memory to {} bytes",
             start % page, page);
    }
}

} // namespace

ProtectionDomain::ProtectionDomain(const Adapter& adapter) : adapter_{adapter}
{
    verbs::Device& device = Handles::context_of(adapter).device();
    core_ = os::within_memory("create a protection domain", [&] { return device.create_pd(); });
}

ProtectionDomain ProtectionDomain::default_of(const Adapter& adapter)
{
    verbs::Device& device = Handles::context_of(adapter).device();
    const auto make = [&] { return device.default_pd(); };
    return {adapter, os::within_memory("create a protection domain", make)};
}

MemoryRegion::MemoryRegion(const ProtectionDomain& domain, ConstBuffer memory,
                           ReadOnlyAccess access, std::optional<std::uint64_t> remote_start)
    : MemoryRegion{domain, writable(memory.bytes), access.get(), remote_start}
{}

MemoryRegion::MemoryRegion(const ProtectionDomain& domain, MutableBuffer memory, Access access,
                           std::optional<std::uint64_t> remote_start)
{
    if (has(access, detail::filling)) access = access | Access::local_write;
    os::Machine& machine = Handles::core(domain)->device().machine();
    const verbs::RegionSpec spec{
        .memory = memory.bytes,
        .access = access,
        .remote_start = remote_start ? *remote_start : machine.remote_address_of(memory.bytes),
        .is_start_chosen = remote_start.has_value()};

    check(spec, Handles::context_of(Handles::adapter(domain)).capabilities());
    core_ = os::within_memory("register memory",
                              [&] { return Handles::core(domain)->create_mr(spec); });
}

LocalKey MemoryRegion::key() const
{
    return core_ ? core_->local_key : LocalKey{};
}

RemoteAddress MemoryRegion::remote() const
{
    return core_ ? RemoteAddress{core_->spec.remote_start, core_->remote_key} : RemoteAddress{};
}

bool MemoryRegion::has_windows() const
{
    if (!core_) return false;
    const std::lock_guard held{core_->pd().device().mutex()};
    return !core_->windows.empty();
}

MemoryWindow::MemoryWindow(const ProtectionDomain& domain)
{
    if (!Handles::context_of(Handles::adapter(domain)).capabilities().memory_windows)
        fail(Errc::not_supported,
             "memory windows are not supported by this device; register a region");
    core_ = os::within_memory("create a memory window",
                              [&] { return Handles::core(domain)->create_mw(); });
}

RemoteAddress MemoryWindow::remote() const
{
    const std::lock_guard held{core_->pd().device().mutex()};
    return core_->remote;
}

bool MemoryWindow::is_open() const
{
    const std::lock_guard held{core_->pd().device().mutex()};
    return core_->qp != nullptr;
}

} // namespace ndcm::ndi
