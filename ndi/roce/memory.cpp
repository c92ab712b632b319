#include <ndi/roce/memory.hpp>

#include <ndi/os/pages.hpp>

namespace ndcm::ndi::roce {
namespace {

class Mr final : public verbs::Mr {
public:
    Mr(Pd& pd, const verbs::RegionSpec& its_spec) : verbs::Mr{pd, its_spec}, keys_{pd.keys}
    {
        const std::lock_guard device{pd.device().mutex()};
        const std::lock_guard keys{keys_.mutex};
        local_key = pd.new_key(keys_.local);
        remote_key = pd.new_key(keys_.remote);
        const auto address = reinterpret_cast<std::uintptr_t>(spec.memory.data());
        keys_.local[local_key] = {spec.memory, spec.is_start_local ? spec.remote_start : address,
                                  spec.access};
        try {
            keys_.remote[remote_key] = {
                spec.memory, spec.remote_start, spec.access, {}, !spec.is_start_chosen};
        } catch (const std::bad_alloc&) {
            keys_.local.erase(local_key);
            throw;
        }
    }

    ~Mr() override
    {
        const std::lock_guard device{pd().device().mutex()};
        windows.revoke_all();
        const std::lock_guard keys{keys_.mutex};
        keys_.local.erase(local_key);
        keys_.remote.erase(remote_key);
        if (has(spec.access, Access::bind_windows))
            static_cast<Pd&>(pd()).windows.on_region_gone(local_key);
    }

private:
    rc::KeyTable& keys_;
};

class Mw final : public verbs::Mw {
public:
    explicit Mw(Pd& pd) : verbs::Mw{pd}, pd_{pd} {}

    ~Mw() override
    {
        const std::lock_guard device{pd_.device().mutex()};
        if (qp != nullptr) revoke();
    }

    RemoteKey prepare(const Binding&) override
    {
        const std::lock_guard device{pd_.device().mutex()};
        const std::shared_lock keys{pd_.keys.mutex};
        return pd_.new_key(pd_.keys.remote);
    }

    void revoke() override
    {
        // Its bind may not have run yet, or an invalidate may have. A region may have the key then.
        const std::lock_guard keys{pd_.keys.mutex};
        const auto open = pd_.keys.remote.find(remote.key);
        if (open != pd_.keys.remote.end() && open->second.window_of) pd_.keys.remote.erase(open);
        on_closed();
    }

private:
    Pd& pd_;
};

} // namespace

std::shared_ptr<verbs::Mr> Pd::create_mr(const verbs::RegionSpec& spec)
{
    os::check_pages(spec.memory, spec.access);
    return std::make_shared<Mr>(*this, spec);
}

void Pd::set_keys(verbs::Mr& region, LocalKey local, RemoteKey remote)
{
    const auto change = [](auto& table, auto& key, auto wanted) {
        if (table.contains(wanted)) return;
        auto entry = table.extract(key);
        entry.key() = key = wanted;
        table.insert(std::move(entry));
    };
    const std::lock_guard device_held{device().mutex()};
    const std::lock_guard keys_held{keys.mutex};
    change(keys.local, region.local_key, local);
    if (!windows.reserves(remote)) change(keys.remote, region.remote_key, remote);
}

std::shared_ptr<verbs::Mw> Pd::create_mw()
{
    return std::make_shared<Mw>(*this);
}

} // namespace ndcm::ndi::roce
