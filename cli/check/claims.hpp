// The rows of `ndcm check`. Each returns if its claim holds, and else throws an ndi::Error.
#pragma once

#include <ndi/adapter_info.hpp>

#include <array>
#include <string_view>

namespace ndcm::cli::check {

class Trial;

// handshakes.cpp
void try_connect(Trial& trial);
void try_reject(Trial& trial);
void try_closed_port(Trial& trial);
void try_depths(Trial& trial);
void try_teardown(Trial& trial);

// transfers.cpp
void try_send(Trial& trial);
void try_write(Trial& trial);
void try_read(Trial& trial);
void try_atomics(Trial& trial);
void try_zero_lengths(Trial& trial);
void try_immediate_data(Trial& trial);
void try_windows(Trial& trial);

// unregistered.cpp
void try_unregistered_send(Trial& trial);
void try_unregistered_receive(Trial& trial);
void try_unregistered_read(Trial& trial);
void try_inline_default(Trial& trial);
void try_inline_limit(Trial& trial);

// queues.cpp
void try_shared_queue(Trial& trial);
void try_resize_completions(Trial& trial);
void try_completion_limit(Trial& trial);
void try_limits(Trial& trial);

struct Claim {
    std::string_view name;
    void (*run)(Trial& trial);
    bool (*is_made_by)(const ndi::Capabilities& can) = [](const auto&) { return true; };
};

inline constexpr auto claims = std::to_array<Claim>({
    {"connect", try_connect},
    {"reject", try_reject},
    {"closed_port", try_closed_port},
    {"depths", try_depths},
    {"send", try_send},
    {"write", try_write},
    {"read", try_read},
    {"atomics", try_atomics, [](const auto& can) { return can.atomics; }},
    {"unregistered_send", try_unregistered_send},
    {"unregistered_receive", try_unregistered_receive},
    {"unregistered_read", try_unregistered_read,
     [](const auto& can) { return can.unregistered_reads; }},
    {"inline_default", try_inline_default},
    {"inline_limit", try_inline_limit},
    {"zero_lengths", try_zero_lengths},
    {"immediate_data", try_immediate_data, [](const auto& can) { return can.immediate_data; }},
    {"windows", try_windows, [](const auto& can) { return can.memory_windows; }},
    {"shared_queue", try_shared_queue, [](const auto& can) { return can.shared_receive_queues; }},
    {"resize_completions", try_resize_completions,
     [](const auto& can) { return can.resizable_completions; }},
    {"teardown", try_teardown},
    // Last, because a driver may be slow to give back all the memory that they take.
    {"completion_limit", try_completion_limit},
    {"limits", try_limits},
});

} // namespace ndcm::cli::check
