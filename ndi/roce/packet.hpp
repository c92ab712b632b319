// cep's RoCE framing, as this fabric uses it.
#pragma once

#include <cep/framing.hpp>
#include <ndi/rc/packet.hpp>

namespace ndcm::ndi::roce {

using cep::framing::standard_port;

/// Whether a path stays on this machine, where no peer is Linux or an adapter.
constexpr bool is_same_host(const cep::Path& path)
{
    return path.remote.ip.is_loopback() || path.remote.ip == path.local.ip;
}

/// A cep::framing::Crc32 on the processor's vector instructions.
std::uint32_t fast_crc32(std::uint32_t crc, const std::uint8_t* bytes, std::size_t size);

} // namespace ndcm::ndi::roce
