#pragma once

#include "protocol.hpp"

#include <ndi/memory.hpp>

#include <array>
#include <map>
#include <mutex>

namespace kv {

/// The values and the counter, in memory that is registered once for the QPs of all threads.
///
/// An RDMA read takes no lock, and the server never learns of it. So a value is never changed in
/// place: a put fills a free slot, and the old slot is free only once nobody holds its Record.
class Store {
public:
    /// Where one value is. It must not outlive the Store.
    struct Record {
        std::uint64_t address = 0;
        std::uint32_t size = 0;
    };

    /// Room for `capacity` values, in the default domain of `adapter`'s device.
    Store(const ndi::Adapter& adapter, std::size_t capacity, std::uint64_t server_id);

    /// What a client needs to reach it.
    [[nodiscard]] const Welcome& welcome() const { return welcome_; }

    /// False if no slot is free. `value` must not exceed max_value.
    bool put(std::string_view key, std::string_view value);

    /// The latest value of `key`, or null.
    [[nodiscard]] std::shared_ptr<const Record> find(std::string_view key);

private:
    using Slot = std::array<char, max_value>;

    std::optional<std::size_t> take_slot();

    std::vector<Slot> slots_;
    std::uint64_t counter_ = 0; // Only the adapter touches it.
    ndi::MemoryRegion region_;
    ndi::MemoryRegion counter_region_; // Apart, since an atomic can set whatever its key covers.
    Welcome welcome_;

    std::mutex free_mutex_;
    std::vector<std::size_t> free_;

    std::mutex index_mutex_; // Taken before free_mutex_.
    std::map<std::string, std::shared_ptr<const Record>, std::less<>> index_;
};

} // namespace kv
