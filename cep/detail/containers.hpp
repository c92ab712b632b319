// The Manager's containers. The standard's node containers would double an endpoint's memory and
// allocate for each message. These name their elements by number, and keep the memory they grew to.
// Each is told the `most` elements that it will hold, so that its memory has a bound.
#pragma once

#include <cep/types.hpp>

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <optional>
#include <utility>
#include <vector>

namespace ndcm::cep::detail {

/// An element's number in a Slab.
using Slot = std::uint32_t;
inline constexpr Slot no_slot = ~Slot{0};

/// Makes room for `count` elements. Each capacity is at least twice the one before, and the last is
/// `most`.
template <class T>
void make_room(std::pmr::vector<T>& items, std::size_t count, std::size_t most)
{
    if (count <= items.capacity()) return;
    while (most / 2 >= count) most /= 2;
    items.reserve(most);
}

/// The sum of those capacities is below this.
template <class T>
constexpr std::size_t most_bytes(std::size_t most)
{
    return 2 * most * sizeof(T);
}

/// Elements that never move.
template <class T>
class Slab {
public:
    Slab(std::pmr::memory_resource* memory, std::size_t most)
        : chunks_{memory}, free_{memory}, most_{most}
    {}

    /// Like the other containers' copies, it is in the default memory resource.
    Slab(const Slab& other) : free_{other.free_}, most_{other.most_}
    {
        for (const Chunk& chunk : other.chunks_) add_chunk().assign(chunk.begin(), chunk.end());
    }
    Slab(Slab&&) noexcept = default;
    Slab& operator=(const Slab&) = delete;
    Slab& operator=(Slab&&) = delete;
    ~Slab() = default;

    static constexpr std::size_t most_bytes(std::size_t most)
    {
        return most * sizeof(T) + detail::most_bytes<Chunk>(chunks_for(most)) +
               detail::most_bytes<Slot>(most);
    }

    /// The slot of a new T, made from `arguments`.
    template <class... Arguments>
    Slot add(const Arguments&... arguments)
    {
        if (free_.empty()) {
            if (extent() % chunk_size == 0) add_chunk();
            chunks_.back().emplace_back(arguments...);
            return static_cast<Slot>(extent() - 1);
        }
        const Slot slot = free_.back();
        free_.pop_back();
        static_assert(std::is_trivially_destructible_v<T>);
        std::construct_at(&(*this)[slot], arguments...);
        return slot;
    }

    void remove(Slot slot)
    {
        make_room(free_, free_.size() + 1, most_);
        free_.push_back(slot);
    }

    T& operator[](Slot slot) { return chunks_[slot / chunk_size][slot % chunk_size]; }
    const T& operator[](Slot slot) const { return chunks_[slot / chunk_size][slot % chunk_size]; }
    [[nodiscard]] std::size_t size() const { return extent() - free_.size(); }

private:
    using Chunk = std::pmr::vector<T>;
    static constexpr std::size_t chunk_size = 32;

    static constexpr std::size_t chunks_for(std::size_t count)
    {
        return (count + chunk_size - 1) / chunk_size;
    }

    [[nodiscard]] std::size_t extent() const
    {
        return chunks_.empty() ? 0 : (chunks_.size() - 1) * chunk_size + chunks_.back().size();
    }

    Chunk& add_chunk()
    {
        make_room(chunks_, chunks_.size() + 1, chunks_for(most_));
        Chunk chunk{chunks_.get_allocator()};
        chunk.reserve(std::min(chunk_size, most_ - extent()));
        return chunks_.emplace_back(std::move(chunk));
    }

    std::pmr::vector<Chunk> chunks_;
    std::pmr::vector<Slot> free_;
    std::size_t most_;
};

/// A first-in, first-out queue. While it is over half full, a push may move every element.
template <class T>
class Queue {
public:
    Queue(std::pmr::memory_resource* memory, std::size_t most) : items_{memory}, most_{most} {}

    template <class Item = T>
    void push(const Item& item)
    {
        if (next_ != 0 && (next_ >= size() || items_.size() == most_)) {
            items_.erase(items_.begin(), first());
            next_ = 0;
        }
        make_room(items_, items_.size() + 1, most_);
        items_.emplace_back(item);
    }

    std::optional<T> pop()
    {
        if (empty()) return std::nullopt;
        return items_[next_++];
    }

    void erase(const T& item)
    {
        items_.erase(std::remove(first(), items_.end(), item), items_.end());
    }

    /// Oldest first.
    [[nodiscard]] std::span<const T> items() const { return std::span{items_}.subspan(next_); }
    [[nodiscard]] std::size_t size() const { return items_.size() - next_; }
    [[nodiscard]] bool empty() const { return size() == 0; }
    [[nodiscard]] bool full() const { return size() >= most_; }

private:
    auto first() { return items_.begin() + static_cast<std::ptrdiff_t>(next_); }

    std::pmr::vector<T> items_;
    std::size_t next_ = 0;
    std::size_t most_;
};

/// Finds slots by the hash of a key that their elements hold. Open addressing, at most half full.
class Index {
public:
    explicit Index(std::pmr::memory_resource* memory) : entries_(4, memory) {}

    static constexpr std::size_t most_bytes(std::size_t most)
    {
        return detail::most_bytes<Entry>(4 * most);
    }

    /// The slot with `hash` that `has_key`, or no_slot.
    [[nodiscard]] Slot find(std::uint32_t hash, const auto& has_key) const
    {
        for (std::size_t at = wrap(hash); entries_[at].slot != no_slot; at = wrap(at + 1)) {
            if (entries_[at].hash == hash && has_key(entries_[at].slot)) return entries_[at].slot;
        }
        return no_slot;
    }

    /// After this the next insert() allocates nothing.
    void reserve_one();
    void insert(std::uint32_t hash, Slot slot);
    /// Harmless if it is not there.
    void erase(std::uint32_t hash, Slot slot);
    [[nodiscard]] std::size_t size() const { return size_; }

private:
    struct Entry {
        std::uint32_t hash = 0;
        Slot slot = no_slot;
    };

    [[nodiscard]] std::size_t wrap(std::size_t at) const { return at & (entries_.size() - 1); }
    void place(Entry entry);

    std::pmr::vector<Entry> entries_;
    std::size_t size_ = 0;
};

/// The ends of a list of slots, in order of arrival. A SlotLinks holds the links.
struct SlotList {
    Slot first = no_slot;
    Slot last = no_slot;
    std::size_t size = 0;
};

/// The links of any number of SlotLists. A slot is in at most one, and can be erased anywhere.
class SlotLinks {
public:
    SlotLinks(std::pmr::memory_resource* memory, std::size_t most) : links_{memory}, most_{most} {}

    static constexpr std::size_t most_bytes(std::size_t most)
    {
        return detail::most_bytes<Links>(most);
    }

    void push_back(SlotList& list, Slot slot);
    void erase(SlotList& list, Slot slot);

private:
    struct Links {
        Slot before = no_slot;
        Slot after = no_slot;
    };

    std::pmr::vector<Links> links_;
    std::size_t most_;
};

/// At most one deadline for each slot, in a binary heap.
class Timers {
public:
    struct Timer {
        Time due;
        Slot slot = no_slot;
    };

    Timers(std::pmr::memory_resource* memory, std::size_t most)
        : heap_{memory}, positions_{memory}, most_{most}
    {}

    static constexpr std::size_t most_bytes(std::size_t most)
    {
        return detail::most_bytes<Timer>(most) + detail::most_bytes<std::uint32_t>(most);
    }

    void set(Slot slot, Time due);
    /// Harmless if it is not set.
    void cancel(Slot slot);

    /// The earliest, or else one at Time::max().
    [[nodiscard]] Timer next() const { return heap_.empty() ? Timer{Time::max()} : heap_.front(); }
    [[nodiscard]] std::optional<Time> due(Slot slot) const;
    [[nodiscard]] std::size_t size() const { return heap_.size(); }

private:
    void settle(std::size_t at, Timer timer);
    void put(std::size_t at, Timer timer);

    std::pmr::vector<Timer> heap_;
    std::pmr::vector<std::uint32_t> positions_; // By slot.
    std::size_t most_;
};

} // namespace ndcm::cep::detail
