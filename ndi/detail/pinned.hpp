// Objects that others point to, and the lists that hold them without allocating.
#pragma once

#include <boost/intrusive/list.hpp>

namespace ndcm::ndi::detail {

/// A base for objects that others point to, and that therefore never move.
class Pinned {
public:
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;

protected:
    Pinned() = default;
    ~Pinned() = default;
};

using AutoUnlink = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;

/// An object leaves its list by unlink(), or by being destroyed. One that is in several lists at
/// once has a hook for each, told apart by `Tag`.
template <class Tag>
using TaggedHook = boost::intrusive::list_base_hook<AutoUnlink, boost::intrusive::tag<Tag>>;
using ListHook = TaggedHook<void>;

template <class T, class Tag = void>
using List = boost::intrusive::list<T, boost::intrusive::base_hook<TaggedHook<Tag>>,
                                    boost::intrusive::constant_time_size<false>>;

} // namespace ndcm::ndi::detail
