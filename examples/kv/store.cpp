#include "store.hpp"

namespace kv {

Store::Store(const ndi::Adapter& adapter, std::size_t capacity, std::uint64_t server_id)
    : slots_(capacity)
{
    const ndi::ProtectionDomain domain = ndi::ProtectionDomain::default_of(adapter);
    region_ = {domain, slots_, ndi::Access::remote_read};
    welcome_ = {.magic = protocol, .server_id = server_id, .values_key = region_.remote().key};
    for (std::size_t slot = 0; slot < capacity; ++slot) free_.push_back(slot);

    if (!adapter.info().can.atomics) return;
    counter_region_ = {domain, std::span{&counter_, 1}, ndi::Access::remote_atomic};
    welcome_.counter = counter_region_.remote().address;
    welcome_.counter_key = counter_region_.remote().key;
}

bool Store::put(std::string_view key, std::string_view value)
{
    const std::optional<std::size_t> slot = take_slot();
    if (!slot) return false;
    std::ranges::copy(value, slots_[*slot].begin());

    const auto release = [this, slot](const Record* record) {
        delete record;
        const std::lock_guard held{free_mutex_};
        free_.push_back(*slot);
    };
    const ndi::RemoteAddress at = region_.remote() + *slot * sizeof(Slot);
    const std::shared_ptr<const Record> record{
        new Record{at.address, static_cast<std::uint32_t>(value.size())}, release};

    // This lock orders the copy above before any reply that has its address, on any thread.
    const std::lock_guard held{index_mutex_};
    index_[std::string{key}] = record;
    return true;
}

std::shared_ptr<const Store::Record> Store::find(std::string_view key)
{
    const std::lock_guard held{index_mutex_};
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : found->second;
}

std::optional<std::size_t> Store::take_slot()
{
    const std::lock_guard held{free_mutex_};
    if (free_.empty()) return std::nullopt;
    const std::size_t slot = free_.back();
    free_.pop_back();
    return slot;
}

} // namespace kv
