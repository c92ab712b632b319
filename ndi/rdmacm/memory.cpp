#include <ndi/rdmacm/memory.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/rdmacm/receives.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

unsigned local_flags(Access access)
{
    return (has(access, Access::local_write) ? unsigned{IBV_ACCESS_LOCAL_WRITE} : 0U) |
           (has(access, Access::bind_windows) ? unsigned{IBV_ACCESS_MW_BIND} : 0U) |
           (has(access, Access::relaxed_ordering) ? unsigned{IBV_ACCESS_RELAXED_ORDERING} : 0U);
}

std::shared_ptr<ibv_mr> register_memory(const Domain& domain, std::span<std::byte> memory,
                                        std::uint64_t iova, unsigned flags)
{
    // A driver that has no windows may refuse the flag.
    if (!domain.hardware().capabilities().memory_windows) flags &= ~unsigned{IBV_ACCESS_MW_BIND};
    ibv_mr* mr = domain.hardware().with_locked_memory([&] {
        return ibv_reg_mr_iova2(domain.handle().get(), memory.data(), memory.size(), iova, flags);
    });
    if (mr == nullptr && errno == EFAULT) throw Error{detail::unusable_memory()};
    if (mr == nullptr)
        fail_in_verbs(fmt::format("register {} bytes", memory.size()), locked_by(memory));
    return own(mr, ibv_dereg_mr, {}, domain.handle());
}

} // namespace

unsigned remote_flags(Access access)
{
    return (has(access, Access::remote_read) ? unsigned{IBV_ACCESS_REMOTE_READ} : 0U) |
           (has(access, Access::remote_write) ? unsigned{IBV_ACCESS_REMOTE_WRITE} : 0U);
}

// Domains

Domain::Domain(Hardware& hardware)
    : detail::Domain{hardware.shared_from_this()},
      hardware_{hardware},
      pd_{own(ibv_alloc_pd(hardware.context().get()), ibv_dealloc_pd, "create a protection domain",
              hardware.context())},
      bounces_{hardware}
{
    if (hardware.capabilities().unregistered == Unregistered::on_demand) {
        constexpr std::string_view action = "register the address space";
        all_readable_ = own(register_everything(*pd_, 0), ibv_dereg_mr, action, pd_);
        all_writable_ =
            own(register_everything(*pd_, IBV_ACCESS_LOCAL_WRITE), ibv_dereg_mr, action, pd_);
    }
    hardware.domains.insert(this);
    hardware.add_resource(*this);
}

Domain::~Domain()
{
    hardware_.domains.erase(this);
}

void Domain::on_removed(const Failure& cause)
{
    removal_ = cause.code;
    bounces_.deregister();
    all_readable_.reset();
    all_writable_.reset();
    pd_.reset();
}

std::shared_ptr<detail::Region> Domain::create_region(const detail::RegionSpec& spec)
{
    hardware_.check_present();
    return std::make_shared<Region>(*this, spec);
}

std::shared_ptr<detail::Window> Domain::create_window()
{
    return std::make_shared<Window>(*this);
}

std::shared_ptr<detail::Srq> Domain::create_srq(std::size_t depth, std::size_t max_buffers)
{
    hardware_.check_present();
    return std::make_shared<Srq>(*this, depth, max_buffers);
}

error_code Domain::stage(std::span<const detail::Sge> buffers, Bounce& bounce)
{
    if (!pd_) return removal_;
    std::size_t size = 0;
    for (const detail::Sge& sge : buffers) size += sge.key == LocalKey::any ? sge.size : 0;
    return size == 0 || all_writable_ ? error_code{} : bounces_.take(pd_, size, bounce);
}

Elements Domain::elements(std::span<const detail::Sge> buffers, const Bounce& bounce, Use use) const
{
    const ibv_mr* everything = (use == Use::read ? all_readable_ : all_writable_).get();
    Elements elements;
    const std::byte* staged = bounce.memory.data();
    for (const detail::Sge& sge : buffers) {
        ibv_sge element{reinterpret_cast<std::uintptr_t>(sge.data),
                        static_cast<std::uint32_t>(sge.size), static_cast<std::uint32_t>(sge.key)};
        if (sge.key == LocalKey::any && staged != nullptr) {
            element.addr =
                reinterpret_cast<std::uintptr_t>(std::exchange(staged, staged + sge.size));
            element.lkey = bounce.key;
        } else if (sge.key == LocalKey::any && everything != nullptr) {
            element.lkey = everything->lkey;
        }
        elements.add(element);
    }
    return elements;
}

bool Domain::covers(std::span<const detail::Sge> buffers, Use use) const
{
    return std::ranges::all_of(buffers, [&](const detail::Sge& sge) {
        const auto region = regions.find(sge.key);
        if (region == regions.end()) return sge.key == LocalKey::any;
        const detail::RegionSpec& spec = region->second;
        return detail::contains(spec.memory, {sge.data, sge.size}) &&
               (use == Use::read || (local_flags(spec.access) & IBV_ACCESS_LOCAL_WRITE) != 0);
    });
}

// Regions

Region::Region(Domain& domain, const detail::RegionSpec& spec) : detail::Region{domain, spec}
{
    const bool sink_needs_remote = domain.hardware().has(Quirk::read_needs_remote_write) &&
                                   has(spec.access, Access::read_sink);
    const unsigned local =
        local_flags(spec.access) | (sink_needs_remote ? unsigned{IBV_ACCESS_REMOTE_WRITE} : 0U);
    const unsigned all = local | remote_flags(spec.access);
    const auto address = reinterpret_cast<std::uintptr_t>(spec.memory.data());

    const bool chosen = spec.remote_start != address;
    by_address_ = register_memory(domain, spec.memory, address, chosen ? local : all);
    if (chosen) by_chosen_address_ = register_memory(domain, spec.memory, spec.remote_start, all);
    local_key_ = LocalKey{by_address_->lkey};
    remote_key_ = RemoteKey{(chosen ? by_chosen_address_ : by_address_)->rkey};
    domain.regions[local_key_] = spec;
    domain.hardware().add_resource(*this);
}

Region::~Region()
{
    windows().revoke_all();
    static_cast<Domain&>(domain()).regions.erase(local_key_);
}

void Region::on_removed(const Failure&)
{
    windows().revoke_all();
    by_address_.reset();
    by_chosen_address_.reset();
}

// Windows

Window::Window(Domain& domain) : detail::Window{domain}
{
    open();
    domain.hardware().add_resource(*this);
}

void Window::open()
{
    const auto& owner = static_cast<Domain&>(domain());
    owner.hardware().check_present();
    mw_ = own(ibv_alloc_mw(owner.handle().get(), IBV_MW_TYPE_2), ibv_dealloc_mw,
              "create a memory window", owner.handle());
    latest_key_ = mw_->rkey;
}

void Window::confine_to(const detail::Binding& binding)
{
    const auto& owner = static_cast<Domain&>(domain());
    const std::size_t whole = binding.region.lock()->spec().memory.size();
    if (!owner.hardware().has(Quirk::ignores_window_bounds) || binding.memory.size() == whole)
        return;

    const bool writable = has(binding.access, Access::remote_write);
    bounds_ = register_memory(
        owner, binding.memory, reinterpret_cast<std::uintptr_t>(binding.memory.data()),
        unsigned{IBV_ACCESS_MW_BIND} | (writable ? unsigned{IBV_ACCESS_LOCAL_WRITE} : 0U));
}

RemoteKey Window::next_key()
{
    if (!mw_) open();
    latest_key_ = ibv_inc_rkey(latest_key_);
    return RemoteKey{latest_key_};
}

} // namespace ndcm::ndi::rdmacm
