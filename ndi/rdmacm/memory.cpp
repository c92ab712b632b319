#include <ndi/rdmacm/memory.hpp>

#include <ndi/os/errors.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

unsigned local_flags(Access access)
{
    return (has(access, Access::local_write) ? unsigned{IBV_ACCESS_LOCAL_WRITE} : 0U) |
           (has(access, Access::bind_windows) ? unsigned{IBV_ACCESS_MW_BIND} : 0U) |
           (has(access, Access::relaxed_ordering) ? unsigned{IBV_ACCESS_RELAXED_ORDERING} : 0U);
}

std::uintptr_t address_of(std::span<const std::byte> memory)
{
    return reinterpret_cast<std::uintptr_t>(memory.data());
}

} // namespace

unsigned remote_flags(Access access)
{
    return (has(access, Access::remote_read) ? unsigned{IBV_ACCESS_REMOTE_READ} : 0U) |
           (has(access, Access::remote_write) ? unsigned{IBV_ACCESS_REMOTE_WRITE} : 0U) |
           (has(access, Access::remote_atomic) ? unsigned{IBV_ACCESS_REMOTE_ATOMIC} : 0U);
}

// Domains

Pd::Pd(Device& device) : verbs::Pd{device}
{
    const std::shared_ptr<ibv_context> context = device.context();
    pd_ = own(ibv_alloc_pd(context.get()), ibv_dealloc_pd, "create a protection domain", context);
    if (device.capabilities().unregistered == Unregistered::on_demand) {
        const auto everything = [&](unsigned access) {
            return own(register_everything(*pd_, access), ibv_dereg_mr,
                       "register the address space", pd_);
        };
        address_space_ = {everything(0), everything(IBV_ACCESS_LOCAL_WRITE)};
        address_space_keys_ = {address_space_[0]->lkey, address_space_[1]->lkey};
    }
    const std::lock_guard held{device.mutex()};
    device.add(*this);
}

Pd::~Pd()
{
    const std::lock_guard held{device().mutex()};
    unlink();
}

void Pd::release()
{
    bounces_.deregister();
    address_space_ = {};
    pd_.reset();
}

ibv_pd* Pd::native() const
{
    const std::lock_guard held{device().mutex()};
    return device().is_gone() ? nullptr : pd_.get();
}

std::shared_ptr<ibv_pd> Pd::handle() const
{
    const std::lock_guard held{device().mutex()};
    if (device().is_gone()) throw Error{device().why_gone()};
    return pd_;
}

std::shared_ptr<verbs::Mr> Pd::create_mr(const verbs::RegionSpec& spec)
{
    return std::make_shared<Mr>(*this, spec);
}

std::shared_ptr<verbs::Mw> Pd::create_mw()
{
    return std::make_shared<Mw>(*this);
}

std::shared_ptr<ibv_mr> Pd::register_memory(std::span<std::byte> memory,
                                            std::optional<std::uint64_t> iova, unsigned flags,
                                            std::string_view what) const
{
    // A driver that has no windows may refuse the flag.
    if (!device().capabilities().memory_windows) flags &= ~unsigned{IBV_ACCESS_MW_BIND};
    const std::shared_ptr<ibv_pd> pd = handle();
    ibv_mr* mr = device().with_locked_memory([&] {
        return ibv_reg_mr_iova2(pd.get(), memory.data(), memory.size(),
                                iova.value_or(address_of(memory)), flags);
    });
    if (mr != nullptr) return own(mr, ibv_dereg_mr, {}, pd);
    if (errno == EFAULT) {
        fail(from_errno(EFAULT), "cannot register the memory: not all of it is mapped, or it is "
                                 "read-only and the access lets it be filled");
    }
    fail_in_verbs(what.empty() ? fmt::format("register {} bytes", memory.size())
                               : fmt::format("register {}", what),
                  locked_by(memory));
}

error_code Pd::stage(std::span<const Sge> buffers, Bounce& bounce)
{
    return address_space_keys_ ? error_code{} : stage_by_copy(buffers, bounce);
}

error_code Pd::stage_by_copy(std::span<const Sge> buffers, Bounce& bounce)
{
    std::size_t size = 0;
    for (const Sge& sge : buffers) size += sge.key == LocalKey::any ? sge.size : 0;
    return size == 0 ? error_code{} : bounces_.take(size, bounce);
}

void Pd::write_elements(std::span<const Sge> buffers, const Bounce& bounce, Use use,
                        std::span<ibv_sge> room) const
{
    room[0] = {};
    auto out = room.begin();
    const std::byte* staged = bounce.memory.data();
    for (const Sge& sge : buffers) {
        ibv_sge& element = *out++ = element_of(sge);
        if (sge.key == LocalKey::any && staged != nullptr) {
            element.addr =
                reinterpret_cast<std::uintptr_t>(std::exchange(staged, staged + sge.size));
            element.lkey = bounce.key;
        } else if (sge.key == LocalKey::any && address_space_keys_) {
            element.lkey = (*address_space_keys_)[static_cast<std::size_t>(use)];
        }
    }
}

bool Pd::covers(std::span<const Sge> buffers, Use use) const
{
    const std::lock_guard held{device().mutex()};
    return std::ranges::all_of(buffers, [&](const Sge& sge) {
        const auto region = regions.find(sge.key);
        if (region == regions.end()) return sge.key == LocalKey::any;
        const verbs::RegionSpec& spec = region->second;
        return contains(spec.memory, {sge.data, sge.size}) &&
               (use == Use::read || has(spec.access, Access::local_write));
    });
}

// Regions

Mr::Mr(Pd& pd, const verbs::RegionSpec& its_spec) : verbs::Mr{pd, its_spec}
{
    const bool sink_needs_remote =
        pd.device().has(Quirk::read_needs_remote_write) && has(spec.access, Access::read_sink);
    const unsigned local =
        local_flags(spec.access) | (sink_needs_remote ? unsigned{IBV_ACCESS_REMOTE_WRITE} : 0U);
    const unsigned all = local | remote_flags(spec.access);

    const bool chosen = spec.remote_start != address_of(spec.memory);
    by_address_ = pd.register_memory(spec.memory, {}, chosen ? local : all);
    if (chosen) by_chosen_address_ = pd.register_memory(spec.memory, spec.remote_start, all);
    local_key = LocalKey{by_address_->lkey};
    remote_key = RemoteKey{(chosen ? by_chosen_address_ : by_address_)->rkey};

    const std::lock_guard held{pd.device().mutex()};
    pd.regions[local_key] = spec;
    pd.device().add(*this);
}

Mr::~Mr()
{
    const std::lock_guard held{pd().device().mutex()};
    windows.revoke_all();
    static_cast<Pd&>(pd()).regions.erase(local_key);
    unlink();
}

void Mr::release()
{
    windows.revoke_all();
    by_address_.reset();
    by_chosen_address_.reset();
}

// Windows

Mw::Mw(Pd& pd) : verbs::Mw{pd}, pd_{pd}
{
    const std::lock_guard held{pd.device().mutex()};
    pd.device().add(*this);
}

Mw::~Mw()
{
    const std::lock_guard held{pd_.device().mutex()};
    if (qp != nullptr) revoke(); // Its region cannot go before that.
    unlink();
}

std::shared_ptr<ibv_mw> Mw::allocate() const
{
    const std::shared_ptr<ibv_pd> pd = pd_.handle();
    return own(ibv_alloc_mw(pd.get(), IBV_MW_TYPE_2), ibv_dealloc_mw, "create a memory window", pd);
}

RemoteKey Mw::prepare(const Binding& binding)
{
    std::shared_ptr<ibv_mr> bounds;
    if (pd_.device().has(Quirk::ignores_window_bounds) &&
        binding.memory.size() != binding.region->spec.memory.size()) {
        const bool writable = has(binding.access, Access::remote_write | Access::remote_atomic);
        bounds = pd_.register_memory(binding.memory, {},
                                     unsigned{IBV_ACCESS_MW_BIND} |
                                         (writable ? unsigned{IBV_ACCESS_LOCAL_WRITE} : 0U));
    }

    std::unique_lock held{pd_.device().mutex()};
    if (!mw_) {
        held.unlock();
        std::shared_ptr<ibv_mw> made = allocate();
        held.lock();
        latest_key_ = made->rkey;
        mw_ = std::move(made);
    }
    bounds_.swap(bounds);
    latest_key_ = ibv_inc_rkey(latest_key_);
    return RemoteKey{latest_key_};
}

void Mw::on_closed()
{
    verbs::Mw::on_closed();
    bounds_.reset();
}

void Mw::revoke()
{
    mw_.reset();
    on_closed();
}

} // namespace ndcm::ndi::rdmacm
