#include <cep/detail/containers.hpp>

namespace ndcm::cep::detail {

// Index

NDCM_CEP_RARE void Index::grow()
{
    std::pmr::vector<Entry> other(2 * entries_.size(), entries_.get_allocator());
    entries_.swap(other);
    mask_ = entries_.size() - 1;
    for (const Entry entry : other) {
        if (entry.slot != no_slot) place(entry);
    }
}

void Index::erase(std::uint32_t hash, Slot slot)
{
    std::size_t gap = wrap(hash);
    for (; entries_[gap].slot != slot; gap = wrap(gap + 1)) {
        if (entries_[gap].slot == no_slot) return;
    }
    // A search stops at a gap, so each entry that was pushed past this one moves back into it.
    for (std::size_t at = wrap(gap + 1); entries_[at].slot != no_slot; at = wrap(at + 1)) {
        if (wrap(at - entries_[at].hash) >= wrap(at - gap))
            entries_[std::exchange(gap, at)] = entries_[at];
    }
    entries_[gap] = {};
    --size_;
}

// Lists

void SlotLinks::push_back(SlotList& list, Slot slot)
{
    links_.extend_to(slot, {});
    links_[slot] = {.before = list.last};
    (list.last == no_slot ? list.first : links_[list.last].after) = slot;
    list.last = slot;
    ++list.size;
}

void SlotLinks::erase(SlotList& list, Slot slot)
{
    const auto [before, after] = links_[slot];
    (before == no_slot ? list.first : links_[before].after) = after;
    (after == no_slot ? list.last : links_[after].before) = before;
    --list.size;
}

// Timers

void Timers::set(Slot slot, Time due)
{
    if (is_set(slot)) return settle(positions_[slot], slot, due);
    positions_.extend_to(slot, no_slot);
    heap_.push_back();
    settle(heap_.size() - 1, slot, due);
}

void Timers::cancel(Slot slot)
{
    if (!is_set(slot)) return;
    const std::size_t at = std::exchange(positions_[slot], no_slot);
    const Timer last = heap_.pop_back();
    if (at < heap_.size()) settle(at, last.slot, last.due);
}

std::optional<Time> Timers::due(Slot slot) const
{
    if (!is_set(slot)) return std::nullopt;
    return heap_[positions_[slot]].due;
}

/// Fills the hole `at` with a timer, after moving the hole up or down to where that belongs.
void Timers::settle(std::size_t at, Slot slot, Time due)
{
    for (; at > 0 && due < heap_[(at - 1) / 2].due; at = (at - 1) / 2) put(at, heap_[(at - 1) / 2]);
    for (std::size_t child = 2 * at + 1; child < heap_.size(); child = 2 * at + 1) {
        if (child + 1 < heap_.size() && heap_[child + 1].due < heap_[child].due) ++child;
        if (heap_[child].due >= due) break;
        put(std::exchange(at, child), heap_[child]);
    }
    put(at, {due, slot});
}

void Timers::put(std::size_t at, const Timer& timer)
{
    heap_[at] = timer;
    positions_[timer.slot] = static_cast<std::uint32_t>(at);
}

} // namespace ndcm::cep::detail
