#pragma once

#include <boost/circular_buffer.hpp>

#include <memory_resource>

namespace ndcm::ndi::inline base {

/// A queue of a fixed capacity, in memory of its owner's choice.
template <class T>
using Ring = boost::circular_buffer<T, std::pmr::polymorphic_allocator<T>>;

} // namespace ndcm::ndi::inline base
