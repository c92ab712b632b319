// The work that bench_work can do. Each kind repeats one step `count` times.
#pragma once

#include <cstddef>
#include <functional>
#include <source_location>

namespace ndcm::bench {

/// Calls `repeat` twice. The first call fills the pools and caches, and callgrind counts the
/// second.
void warm_and_count(const std::function<void()>& repeat);

[[noreturn]] void fail_at(std::source_location where);

/// Ends the program unless the work has gone right.
inline void expect(bool holds, std::source_location where = std::source_location::current())
{
    if (!holds) fail_at(where);
}

// On the null device. A step posts a write of 64 registered bytes, and polls its completion.
void write_by_ndi(std::size_t count);
void write_by_c(std::size_t count);
void write_by_nd(std::size_t count);

/// The same in lists of 16, silent but for the last. A step is one request.
void write_lists(std::size_t count);

/// These print the steps a second of all their threads together.
void write_on_one_thread(std::size_t count);
void write_on_two_threads(std::size_t count);

/// On roce, with both sides in this process. A step is a connect and a disconnect.
void connect_and_disconnect(std::size_t count);

/// Opens `count` such connections and ends them, four times. Prints the most resident bytes that
/// one end of a connection took in any of the bursts.
void open_in_bursts(std::size_t count);

/// A step takes two cep::Managers from REQ to DREP.
void cycle_cep(std::size_t count);

} // namespace ndcm::bench
