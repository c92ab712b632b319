#pragma once

#include <boost/circular_buffer.hpp>

#include <memory>
#include <memory_resource>

namespace ndcm::ndi::inline base {

/// Boost 1.81 calls an allocator's destroy(), and C++20 deprecates that of polymorphic_allocator.
template <class T>
struct RingAllocator : std::pmr::polymorphic_allocator<T> {
    using std::pmr::polymorphic_allocator<T>::polymorphic_allocator;

    [[nodiscard]] RingAllocator select_on_container_copy_construction() const { return {}; }
    void destroy(T* element) { std::destroy_at(element); }
};

/// A queue of a fixed capacity, in memory of its owner's choice.
template <class T>
using Ring = boost::circular_buffer<T, RingAllocator<T>>;

} // namespace ndcm::ndi::inline base
