// The Manager's containers. The standard's node containers would double an endpoint's memory and
// allocate for each message. These name their elements by number, and keep the memory they grew to.
// Each is told the `most` elements that it will hold, so that its memory has a bound.
#pragma once

#include <cep/detail/inlining.hpp>
#include <cep/types.hpp>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <new>
#include <optional>
#include <utility>
#include <vector>

namespace ndcm::cep::detail {

/// An element's number in a Slab.
using Slot = std::uint32_t;
inline constexpr Slot no_slot = ~Slot{0};

/// The capacity for `count` elements. Each is at least twice the one before, and one is `most`.
constexpr std::size_t capacity_for(std::size_t count, std::size_t most)
{
    while (most / 2 >= count) most /= 2;
    while (most < count) most = 2 * most + 1;
    return most;
}

/// The sum of those capacities, up to `most`, is below this.
template <class T>
constexpr std::size_t most_bytes(std::size_t most)
{
    return 2 * most * sizeof(T);
}

/// A vector of plain values, which grows by capacity_for(). Adding to it takes one comparison.
template <class T>
class Array {
public:
    Array(std::pmr::memory_resource* memory, std::size_t most) : memory_{memory}, most_{most} {}

    /// Like the other containers' copies, it is in the default memory resource.
    Array(const Array& other) : Array{std::pmr::get_default_resource(), other.most_}
    {
        if (!other.empty()) assign(other.items(), other.size_);
    }
    Array(Array&& other) noexcept
        : items_{std::exchange(other.items_, nullptr)},
          size_{std::exchange(other.size_, 0)},
          capacity_{std::exchange(other.capacity_, 0)},
          memory_{other.memory_},
          most_{other.most_}
    {}
    Array& operator=(const Array&) = delete;
    Array& operator=(Array&&) = delete;
    ~Array() { deallocate(); }

    /// Adds a T made from `item`. Without one, members that have no default are left unset.
    template <class... Item>
    T& push_back(const Item&... item)
    {
        if (is_at_capacity()) [[unlikely]]
            grow(size_ + 1);
        void* const place = items_ + size_++;
        return sizeof...(item) == 0 ? *new (place) T : *new (place) T(item...);
    }

    T pop_back()
    {
        assert(!empty());
        return items_[--size_];
    }

    /// Adds copies of `filler` until there is an element at `index`.
    void extend_to(std::size_t index, T filler)
    {
        if (index >= size_) [[unlikely]]
            fill(index + 1, filler);
    }

    void truncate(std::size_t size)
    {
        assert(size <= size_);
        size_ = size;
    }

    T& operator[](std::size_t index) { return items()[index]; }
    const T& operator[](std::size_t index) const { return items()[index]; }
    [[nodiscard]] std::span<T> items() { return {items_, size_}; }
    [[nodiscard]] std::span<const T> items() const { return {items_, size_}; }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::pmr::memory_resource* memory() const { return memory_; }
    [[nodiscard]] std::size_t most() const { return most_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] bool is_at_capacity() const { return size_ == capacity_; }

private:
    static_assert(std::is_trivially_copyable_v<T>);

    NDCM_CEP_RARE void grow(std::size_t count) { assign(items(), capacity_for(count, most_)); }

    NDCM_CEP_RARE void fill(std::size_t count, T filler)
    {
        if (count > capacity_) grow(count);
        std::uninitialized_fill(items_ + size_, items_ + count, filler);
        size_ = count;
    }

    void assign(std::span<const T> items, std::size_t capacity)
    {
        T* const block = static_cast<T*>(memory_->allocate(capacity * sizeof(T), alignof(T)));
        if (!items.empty()) std::memcpy(block, items.data(), items.size_bytes());
        deallocate();
        items_ = block;
        size_ = items.size();
        capacity_ = capacity;
    }

    void deallocate()
    {
        if (items_ != nullptr) memory_->deallocate(items_, capacity_ * sizeof(T), alignof(T));
    }

    T* items_ = nullptr;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
    std::pmr::memory_resource* memory_;
    std::size_t most_;
};

/// Elements that never move. It keeps the address of every `stride`th: 1 is the quickest to look
/// up, and 32 the smallest.
template <class T, std::size_t stride = 1>
class Slab {
public:
    Slab(std::pmr::memory_resource* memory, std::size_t most)
        : addresses_{memory, addresses_for(most)}, free_{memory, most}
    {}

    Slab(const Slab& other) : Slab{std::pmr::get_default_resource(), other.free_.most()}
    {
        for (Slot slot = 0; slot < other.extent_; ++slot) add(other[slot]);
        for (const Slot slot : other.free_.items()) remove(slot);
    }
    Slab& operator=(const Slab&) = delete;

    ~Slab()
    {
        for (Slot first = 0; first < extent_; first += chunk_size)
            free_.memory()->deallocate(&(*this)[first], chunk_bytes(first), alignof(T));
    }

    static constexpr std::size_t most_bytes(std::size_t most)
    {
        return most * sizeof(T) + detail::most_bytes<Run>(addresses_for(most)) +
               detail::most_bytes<Slot>(most);
    }

    /// The slot of a new T, made from `arguments`.
    template <class... Arguments>
    Slot add(const Arguments&... arguments)
    {
        const Slot slot = free_.empty() ? append() : free_.pop_back();
        std::construct_at(&(*this)[slot], arguments...);
        return slot;
    }

    void remove(Slot slot) { free_.push_back(slot); }

    T& operator[](Slot slot) { return addresses_[slot / stride].first[slot % stride]; }
    const T& operator[](Slot slot) const { return addresses_[slot / stride].first[slot % stride]; }
    [[nodiscard]] std::size_t size() const { return extent_ - free_.size(); }

private:
    static constexpr Slot chunk_size = 32;
    static_assert(chunk_size % stride == 0 && std::is_trivially_destructible_v<T>);

    struct Run {
        T* first = nullptr;
    };

    static constexpr std::size_t addresses_for(std::size_t count)
    {
        return (count + stride - 1) / stride;
    }

    /// The last chunk is cut short.
    [[nodiscard]] std::size_t chunk_bytes(Slot first) const
    {
        return std::min<std::size_t>(chunk_size, free_.most() - first) * sizeof(T);
    }

    /// A slot that has never been used.
    NDCM_CEP_RARE Slot append()
    {
        assert(extent_ < free_.most());
        if (extent_ % stride != 0) return extent_++;
        addresses_.extend_to(extent_ / stride, {});
        addresses_[extent_ / stride].first =
            extent_ % chunk_size == 0
                ? static_cast<T*>(free_.memory()->allocate(chunk_bytes(extent_), alignof(T)))
                : &(*this)[extent_ - 1] + 1;
        return extent_++;
    }

    Array<Run> addresses_;
    Array<Slot> free_;
    Slot extent_ = 0; // The slots that were ever used.
};

/// A first-in, first-out queue. While it is over half full, a push may move every element.
template <class T>
class Queue {
public:
    Queue(std::pmr::memory_resource* memory, std::size_t most) : items_{memory, most} {}

    /// As Array::push_back().
    template <class... Item>
    T& push(const Item&... item)
    {
        if (items_.is_at_capacity()) [[unlikely]]
            reuse_front();
        return items_.push_back(item...);
    }

    /// Removes the oldest, of which there must be one. It stays readable until the next push().
    const T& take()
    {
        const T& item = items_[next_++];
        if (empty()) {
            items_.truncate(0);
            next_ = 0;
        }
        return item;
    }

    std::optional<T> pop()
    {
        if (empty()) return std::nullopt;
        return take();
    }

    void erase(const T& item)
    {
        const std::span<T> queued = items_.items().subspan(next_);
        items_.truncate(items_.size() - std::ranges::remove(queued, item).size());
    }

    /// Oldest first.
    [[nodiscard]] std::span<const T> items() const { return items_.items().subspan(next_); }
    [[nodiscard]] std::size_t size() const { return items_.size() - next_; }
    [[nodiscard]] bool empty() const { return next_ == items_.size(); }
    [[nodiscard]] bool full() const { return items_.is_at_capacity() && size() >= items_.most(); }

private:
    /// Moves the elements to the front, unless it is cheaper to grow.
    NDCM_CEP_RARE void reuse_front()
    {
        if (next_ == 0 || (next_ < size() && items_.size() != items_.most())) return;
        std::ranges::copy(items(), items_.items().begin());
        items_.truncate(size());
        next_ = 0;
    }

    Array<T> items_;
    std::size_t next_ = 0;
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
    void reserve_one()
    {
        if (2 * size_ > mask_) [[unlikely]]
            grow();
    }

    void insert(std::uint32_t hash, Slot slot)
    {
        reserve_one();
        place({hash, slot});
        ++size_;
    }

    /// Harmless if it is not there.
    void erase(std::uint32_t hash, Slot slot);
    [[nodiscard]] std::size_t size() const { return size_; }

private:
    struct Entry {
        std::uint32_t hash = 0;
        Slot slot = no_slot;
    };

    [[nodiscard]] std::size_t wrap(std::size_t at) const { return at & mask_; }
    void grow();

    void place(Entry entry)
    {
        std::size_t at = wrap(entry.hash);
        while (entries_[at].slot != no_slot) at = wrap(at + 1);
        entries_[at] = entry;
    }

    std::pmr::vector<Entry> entries_;
    std::size_t mask_ = entries_.size() - 1;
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
    SlotLinks(std::pmr::memory_resource* memory, std::size_t most) : links_{memory, most} {}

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

    Array<Links> links_;
};

/// At most one deadline for each slot, in a binary heap.
class Timers {
public:
    struct Timer {
        Time due;
        Slot slot = no_slot;
    };

    Timers(std::pmr::memory_resource* memory, std::size_t most)
        : heap_{memory, most}, positions_{memory, most}
    {}

    static constexpr std::size_t most_bytes(std::size_t most)
    {
        return detail::most_bytes<Timer>(most) + detail::most_bytes<std::uint32_t>(most);
    }

    void set(Slot slot, Time due);
    /// Harmless if it is not set.
    void cancel(Slot slot);

    /// The earliest, or else one at Time::max().
    [[nodiscard]] Timer next() const { return heap_.empty() ? Timer{Time::max()} : heap_[0]; }
    [[nodiscard]] std::optional<Time> due(Slot slot) const;
    [[nodiscard]] std::size_t size() const { return heap_.size(); }

private:
    [[nodiscard]] bool is_set(Slot slot) const
    {
        return slot < positions_.size() && positions_[slot] != no_slot;
    }
    void settle(std::size_t at, Slot slot, Time due);
    void put(std::size_t at, const Timer& timer);

    Array<Timer> heap_;
    Array<std::uint32_t> positions_; // By slot.
};

} // namespace ndcm::cep::detail
