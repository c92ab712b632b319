// Options, in the terms of cep.
#pragma once

#include <cep/endpoint.hpp>
#include <cep/timing.hpp>
#include <ndi/options.hpp>

namespace ndcm::ndi::cm {

/// A device's own settings, tuned by `options`.
inline cep::Settings tuned(cep::Settings settings, const Options& options)
{
    settings.max_depths = lowered(settings.max_depths, options.max_depths);
    settings.mtu = std::min(settings.mtu, options.mtu);
    settings.traffic_class = options.tos.value_or(settings.traffic_class);
    settings.retry_count = options.retry_count.value_or(settings.retry_count);
    settings.rnr_retry = options.rnr_retry.value_or(settings.rnr_retry);
    if (options.ack_timeout) settings.ack_timeout = cep::timeout_code(*options.ack_timeout);
    if (options.rnr_timer) settings.min_rnr_timer = cep::rnr_timer(*options.rnr_timer);
    return settings;
}

inline cep::Timing timing_of(const Options& options)
{
    cep::Timing timing;
    timing.max_retries = options.cm_retries.value_or(timing.max_retries);
    if (options.cm_timeout) timing.response_timeout = cep::timeout_code(*options.cm_timeout);
    return timing;
}

} // namespace ndcm::ndi::cm
