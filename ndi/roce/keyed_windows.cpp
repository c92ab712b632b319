#include <ndi/roce/keyed_windows.hpp>

#include <ndi/roce/memory.hpp>

namespace ndcm::ndi::roce {

RemoteKey KeyedWindows::add(Type type)
{
    const std::lock_guard device{pd_.device().mutex()};
    const std::shared_lock keys{pd_.keys.mutex};
    for (;;) {
        const RemoteKey key = pd_.new_key(pd_.keys.remote);
        if (!is_unused(index_of(key))) continue;
        windows_[index_of(key)] = {type, key};
        return key;
    }
}

bool KeyedWindows::is_unused(std::uint32_t index) const
{
    for (std::uint32_t tag = 0; tag < 256; ++tag) {
        if (pd_.keys.remote.contains(RemoteKey{index << 8U | tag})) return false;
    }
    return true;
}

void KeyedWindows::remove(RemoteKey key)
{
    const std::lock_guard device{pd_.device().mutex()};
    const std::lock_guard keys{pd_.keys.mutex};
    if (const auto window = windows_.extract(index_of(key)))
        pd_.keys.remote.erase(window.mapped().key);
}

bool KeyedWindows::bind(const Request& request, cep::Qpn qpn)
{
    const std::lock_guard device{pd_.device().mutex()};
    const std::lock_guard keys{pd_.keys.mutex};
    const RemoteKey key = request.remote.key;
    const auto found = windows_.find(index_of(key));
    if (found == windows_.end()) return false;

    Window& window = found->second;
    if (window.type == Type::one && request.binding.memory.empty()) {
        pd_.keys.remote.erase(window.key);
        return true;
    }
    std::optional<rc::Grant> grant = grant_for(request);
    if (!grant) return false;
    if (window.type == Type::two) {
        if (pd_.keys.remote.contains(window.key)) return false;
        grant->window_of = qpn;
    }
    pd_.keys.remote[key] = *grant;
    if (window.key != key) pd_.keys.remote.erase(window.key);
    window.key = key;
    window.region = request.binding.region_key;
    return true;
}

/// A bind names its memory by the region's addresses, as a local buffer does.
std::optional<rc::Grant> KeyedWindows::grant_for(const Request& bind) const
{
    const Binding& binding = bind.binding;
    const auto found = pd_.keys.local.find(binding.region_key);
    if (found == pd_.keys.local.end()) return std::nullopt;

    const rc::Grant& region = found->second;
    const auto address = reinterpret_cast<std::uintptr_t>(binding.memory.data());
    const std::size_t size = binding.memory.size();
    const bool is_inside = size != 0 && address >= region.start && size <= region.memory.size() &&
                           address - region.start <= region.memory.size() - size;
    const bool has_rights = has(region.access, Access::bind_windows) &&
                            (has(region.access, Access::local_write) ||
                             !has(binding.access, Access::remote_write | Access::remote_atomic));
    // The responder checks only the alignment of the address that the peer names.
    const bool keeps_alignment =
        !has(binding.access, Access::remote_atomic) || address % 8 == bind.remote.address % 8;
    if (!is_inside || !has_rights || !keeps_alignment) return std::nullopt;
    return rc::Grant{region.memory.subspan(address - region.start, size), bind.remote.address,
                     binding.access};
}

void KeyedWindows::close_those_of(cep::Qpn qpn)
{
    const std::lock_guard device{pd_.device().mutex()};
    const std::lock_guard keys{pd_.keys.mutex};
    for (const auto& [index, window] : windows_) {
        const auto open = pd_.keys.remote.find(window.key);
        if (open != pd_.keys.remote.end() && open->second.window_of == qpn)
            pd_.keys.remote.erase(open);
    }
}

bool KeyedWindows::any_open_on(LocalKey region) const
{
    const std::lock_guard device{pd_.device().mutex()};
    const std::shared_lock keys{pd_.keys.mutex};
    return std::ranges::any_of(windows_, [&](const auto& entry) {
        return entry.second.region == region && pd_.keys.remote.contains(entry.second.key);
    });
}

void KeyedWindows::on_region_gone(LocalKey region)
{
    for (const auto& [index, window] : windows_) {
        if (window.region == region) pd_.keys.remote.erase(window.key);
    }
}

} // namespace ndcm::ndi::roce
