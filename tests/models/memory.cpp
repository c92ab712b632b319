// Domains, regions and windows.
#include "state.hpp"

#include <algorithm>

namespace model {

ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type)
{
    const Lock held = lock();
    if (!driver().allocates_windows) return refuse(EOPNOTSUPP);
    if (state().is_removed) return refuse(EIO);
    ibv_mw* mw = real_ops(pd->context).alloc_mw(pd, type);
    if (mw != nullptr) state().windows[mw].key = mw->rkey;
    return mw;
}

int dealloc_mw(ibv_mw* mw)
{
    const Lock held = lock();
    return destroy_in(state().windows, mw, [&] { return real_ops(mw->context).dealloc_mw(mw); });
}

Hidden register_hidden(ibv_pd* pd, std::uint64_t address, std::size_t length, std::uint64_t iova,
                       unsigned access)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): verbs carry addresses as numbers.
    return {REAL(ibv_reg_mr_iova2)(pd, reinterpret_cast<void*>(address), length, iova, access),
            REAL(ibv_dereg_mr)};
}

const Region* region_of(std::uint32_t key)
{
    const auto found = state().regions.find(key);
    return found != state().regions.end() ? &found->second : nullptr;
}

bool contains(const Region& region, std::uint64_t address, std::uint64_t length)
{
    const std::uint64_t size = region.handle->length;
    return address >= region.iova && length <= size && address - region.iova <= size - length;
}

bool has_good_keys(const Request& request, const ibv_pd* pd)
{
    return !request.has_faulted && std::ranges::all_of(request.buffers, [&](const ibv_sge& buffer) {
        const Region* region = region_of(buffer.lkey);
        return buffer.length == 0 || (region != nullptr && region->handle->pd == pd &&
                                      (region->access & request.needs) == request.needs &&
                                      contains(*region, buffer.addr, buffer.length));
    });
}

} // namespace model

using namespace model;

ibv_pd* ibv_alloc_pd(ibv_context* context)
{
    const Lock held = lock();
    if (state().is_removed) return refuse(EIO);
    ibv_pd* pd = REAL(ibv_alloc_pd)(context);
    if (pd != nullptr) state().domains.insert(pd);
    return pd;
}

int ibv_dealloc_pd(ibv_pd* pd)
{
    return destroy_in(state().domains, pd, [&] { return REAL(ibv_dealloc_pd)(pd); });
}

/// libibverbs' other ways to register lead here.
ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova,
                         unsigned access)
{
    const Lock held = lock();
    if (state().is_removed) return refuse(EIO);
    if ((access & ~driver().region_flags) != 0) return refuse(EINVAL);

    const bool is_implicit = (access & IBV_ACCESS_ON_DEMAND) != 0;
    ibv_mr* mr = nullptr;
    if (!is_implicit) {
        // siw finds the pages only by their own addresses. post.cpp translates.
        const std::uint64_t start = is_iwarp() ? reinterpret_cast<std::uintptr_t>(addr) : iova;
        mr = REAL(ibv_reg_mr_iova2)(pd, addr, length, start, access);
    } else if (driver().implicit_paging && addr == nullptr && length == SIZE_MAX) {
        // This only reserves a key. post.cpp registers the pages of each request.
        static char placeholder = 0;
        mr = REAL(ibv_reg_mr_iova2)(pd, &placeholder, 1,
                                    reinterpret_cast<std::uintptr_t>(&placeholder), 0);
    } else {
        return refuse(EOPNOTSUPP);
    }
    if (mr == nullptr) return nullptr;
    mr->addr = addr;
    mr->length = length;
    state().regions[mr->lkey] = {mr, iova, access, is_implicit};
    return mr;
}

int ibv_dereg_mr(ibv_mr* mr)
{
    return destroy_in(state().regions, mr->lkey, [&] { return REAL(ibv_dereg_mr)(mr); });
}
