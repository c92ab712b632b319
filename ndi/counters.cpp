#include <ndi/counters.hpp>

#include <algorithm>

namespace ndcm::ndi {

std::vector<std::pair<std::string, std::uint64_t>> QpCounters::by_name() const
{
    return {
        {"bytes_sent", bytes_sent},
        {"bytes_received", bytes_received},
        {"successful_completions", successful_completions},
        {"failed_completions", failed_completions},
        {"flushed_completions", flushed_completions},
    };
}

std::vector<std::pair<std::string, std::uint64_t>> Counters::by_name() const
{
    std::vector<std::pair<std::string, std::uint64_t>> all{
        {"established", established},
        {"open_connections", open_connections},
        {"peers_lost", peers_lost},
        {"access_violations", access_violations},
        {"packets_sent", packets_sent},
        {"packets_received", packets_received},
        {"handshake_retries", handshake_retries},
        {"handshake_duplicates", handshake_duplicates},
        {"data_retries", data_retries},
        {"data_duplicates", data_duplicates},
        {"receiver_not_ready", receiver_not_ready},
        {"congestion_notices", congestion_notices},
        {"half_open_evicted", half_open_evicted},
        {"dropped.bad_icrc", dropped.bad_icrc},
        {"dropped.malformed", dropped.malformed},
        {"dropped.no_connection", dropped.no_connection},
        {"dropped.wrong_sender", dropped.wrong_sender},
        {"dropped.out_of_sequence", dropped.out_of_sequence},
        {"dropped.listener_full", dropped.listener_full},
        {"dropped.no_memory", dropped.no_memory},
        {"dropped.injected", dropped.injected},
    };
    std::ranges::move(QpCounters::by_name(), std::back_inserter(all));
    const auto add = [&](const std::string& prefix, const auto& by_reason) {
        for (const auto& [reason, count] : by_reason)
            all.emplace_back(prefix + std::to_string(static_cast<unsigned>(reason)), count);
    };
    add("rejects_sent.", rejects_sent);
    add("rejects_received.", rejects_received);
    return all;
}

} // namespace ndcm::ndi
