#include <compat/verbs/memory.hpp>

#include <ndi/os/pages.hpp>

#include <cstdlib>

struct ibv_buf;

namespace ndcm::compat::verbs {
namespace {

using ndi::verbs::RegionSpec;
using WindowType = ndi::roce::KeyedWindows::Type;

ndi::Access region_access(unsigned flags)
{
    // Linux ignores ZERO_BASED and HUGETLB on a region of ordinary memory too.
    constexpr unsigned known = (IBV_ACCESS_HUGETLB * 2U - 1) | IBV_ACCESS_OPTIONAL_RANGE;
    constexpr unsigned flush_rights = 3U << 8U; // Of later releases.
    if ((flags & ~(known | flush_rights)) != 0) refuse(EINVAL, "unknown access flags {:#x}", flags);
    if ((flags & (IBV_ACCESS_ON_DEMAND | flush_rights)) != 0)
        refuse(EOPNOTSUPP, "the device has no on-demand paging and no flush");
    if ((flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0 &&
        (flags & IBV_ACCESS_LOCAL_WRITE) == 0)
        refuse(EINVAL, "remote write and atomic rights need IBV_ACCESS_LOCAL_WRITE");
    return to_access(flags);
}

RegionSpec region_spec(void* address, std::size_t length, std::uint64_t iova, ndi::Access access)
{
    const auto start = reinterpret_cast<std::uintptr_t>(address);
    if (length == 0 || length - 1 > UINT64_MAX - std::max<std::uint64_t>(start, iova))
        refuse(EINVAL, "a region of {} bytes is empty, or its addresses wrap around", length);
    if (address == nullptr) refuse(EFAULT, "a region's address is null");
    if ((start - iova) % ndi::os::page_size() != 0)
        refuse(EINVAL, "a region's iova must have the memory's offset in its page");
    return {.memory = {static_cast<std::byte*>(address), length},
            .access = access,
            .remote_start = iova,
            .is_start_chosen = true,
            .is_start_local = true};
}

void reregister(Mr& region, unsigned flags, ibv_pd* pd, void* address, std::size_t length,
                unsigned access)
{
    RegionSpec spec = region.spec();
    if ((flags & IBV_REREG_MR_CHANGE_ACCESS) != 0) spec.access = region_access(access);
    if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0)
        spec = region_spec(address, length, reinterpret_cast<std::uintptr_t>(address), spec.access);
    Pd& domain = Pd::of((flags & IBV_REREG_MR_CHANGE_PD) != 0 ? pd : region.pd);
    Context::of(region.context).check_owns(domain.context);
    region.check_no_windows();
    region.replace(domain, spec);
}

ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type)
{
    return to_pointer([&]() -> ibv_mw* {
        Pd& domain = Pd::of(pd);
        if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
            refuse(EINVAL, "a window's type must be 1 or 2");
        return Context::of(domain.context).make<Mw>(domain, type);
    });
}

} // namespace

ndi::Access to_access(unsigned flags)
{
    using enum ndi::Access;
    const auto when = [&](unsigned flag, ndi::Access right) {
        return (flags & flag) != 0 ? right : none;
    };
    return when(IBV_ACCESS_LOCAL_WRITE, local_write) | when(IBV_ACCESS_REMOTE_READ, remote_read) |
           when(IBV_ACCESS_REMOTE_WRITE, remote_write) |
           when(IBV_ACCESS_REMOTE_ATOMIC, remote_atomic) | when(IBV_ACCESS_MW_BIND, bind_windows);
}

Pd::Pd(Context& owner)
    : ibv_pd{&owner.context, owner.new_handle()}, core_{owner.device().create_pd()}
{}

Mr::Mr(Context& owner, Pd& domain, const RegionSpec& spec)
    : ibv_mr{.context = &owner.context, .handle = owner.new_handle()}
{
    replace(domain, spec);
}

void Mr::replace(Pd& domain, const RegionSpec& spec)
{
    const bool has_keys = std::exchange(core_, domain.roce().create_mr(spec)) != nullptr;
    if (has_keys) domain.roce().set_keys(*core_, ndi::LocalKey{lkey}, cep::RemoteKey{rkey});
    domain_.emplace(domain);
    pd = &domain;
    addr = spec.memory.data();
    length = spec.memory.size();
    lkey = static_cast<std::uint32_t>(core_->local_key);
    rkey = static_cast<std::uint32_t>(core_->remote_key);
}

void Mr::check_no_windows() const
{
    if (has(spec().access, ndi::Access::bind_windows) &&
        (*domain_)->windows().any_open_on(core_->local_key))
        refuse(EBUSY, "a window is still bound to the region");
}

Mw::Mw(Context& owner, Pd& domain, ibv_mw_type its_type)
    : ibv_mw{.context = &owner.context,
             .pd = &domain,
             .handle = owner.new_handle(),
             .type = its_type},
      domain_{domain},
      first_key_{domain.windows().add(type == IBV_MW_TYPE_1 ? WindowType::one : WindowType::two)}
{
    rkey = static_cast<std::uint32_t>(first_key_);
}

void add_window_calls(verbs_context& table)
{
    table.context.ops.alloc_mw = alloc_mw;
    table.context.ops.dealloc_mw = [](ibv_mw* mw) { return destroy<Mw>(mw); };
}

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

extern "C" {

ibv_pd* ibv_alloc_pd(ibv_context* context)
{
    return to_pointer([&]() -> ibv_pd* { return Context::of(context).make<Pd>(); });
}

int ibv_dealloc_pd(ibv_pd* pd)
{
    return destroy<Pd>(pd);
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                         unsigned access)
{
    return to_pointer([&]() -> ibv_mr* {
        Pd& domain = Pd::of(pd);
        return Context::of(domain.context)
            .make<Mr>(domain, region_spec(addr, length, iova, region_access(access)));
    });
}

ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, iova, static_cast<unsigned>(access));
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, std::size_t length, int access)
{
    return ibv_reg_mr_iova(pd, addr, length, reinterpret_cast<std::uintptr_t>(addr), access);
}

int ibv_rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* addr, std::size_t length, int access)
{
    // This result says that the region is still as it was, which holds for every failure of ours.
    const int error = to_errno([&] {
        if (flags == 0 || (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) != 0)
            refuse(EINVAL, "the flags must name what to change");
        reregister(Mr::of(mr), static_cast<unsigned>(flags), pd, addr, length,
                   static_cast<unsigned>(access));
    });
    return error == 0 ? 0 : IBV_REREG_MR_ERR_INPUT;
}

int ibv_dereg_mr(ibv_mr* mr)
{
    const int error = to_errno([&] { Mr::of(mr).check_no_windows(); });
    return error != 0 ? error : destroy<Mr>(mr);
}

// Later releases let the driver supply a buffer. Any memory suits us, and its address is its
// handle.

void* ibv_alloc_buf(ibv_pd* pd, std::size_t size, ibv_buf** buf)
{
    return to_pointer([&] {
        if (pd == nullptr || buf == nullptr || size == 0)
            refuse(EINVAL, "a buffer needs a domain, a size and a place for its handle");
        void* memory = nullptr;
        if (const int error = posix_memalign(&memory, ndi::os::page_size(), size))
            refuse(error, "cannot allocate {} bytes", size);
        *buf = static_cast<ibv_buf*>(memory);
        return memory;
    });
}

void ibv_free_buf(ibv_buf* buf)
{
    std::free(buf);
}

ibv_mr* ibv_reg_buf_mr(ibv_pd* pd, ibv_buf* /*buf*/, void* addr, std::size_t length, int access)
{
    return ibv_reg_mr(pd, addr, length, access);
}

} // extern "C"

} // namespace ndcm::compat::verbs
