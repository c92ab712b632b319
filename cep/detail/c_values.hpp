// Between the values of cep.h and cep's own.
#pragma once

#include <cep/address.hpp>
#include <cep/cep.h>
#include <cep/types.hpp>

#include <algorithm>
#include <cstring>

namespace ndcm::cep::detail {

inline Address from_c(const ndcm_cep_address& address)
{
    return {{std::to_array(address.ip)}, address.port};
}

inline Path from_c(const ndcm_cep_path& path)
{
    return {from_c(path.local), from_c(path.remote)};
}

inline ndcm_cep_address to_c(const Address& address)
{
    ndcm_cep_address result{.port = address.port};
    std::ranges::copy(address.ip.bytes, result.ip);
    return result;
}

inline ndcm_cep_path to_c(const Path& path)
{
    return {to_c(path.local), to_c(path.remote)};
}

inline Bytes bytes_at(const void* data, std::size_t size)
{
    return {static_cast<const std::byte*>(data), size};
}

/// `mad` must be whole.
inline void fill(ndcm_cep_datagram& datagram, const Path& path, Bytes mad)
{
    datagram.path = to_c(path);
    std::memcpy(datagram.mad, mad.data(), sizeof datagram.mad);
}

} // namespace ndcm::cep::detail
