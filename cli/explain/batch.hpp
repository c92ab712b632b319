// On loopback the roce fabric sends a run of packets as one datagram, and the kernel splits that
// only after the capture.
#pragma once

#include <cep/framing.hpp>

namespace ndcm::cli::explain {

[[nodiscard]] bool may_be_batch(const cep::framing::Frame& frame);

/// The size of each packet in the frame but the last, which may be shorter. It is the frame's if
/// that is one packet, or was cut short.
[[nodiscard]] std::size_t segment_size(const cep::framing::Frame& frame);

} // namespace ndcm::cli::explain
