#include <ndi/roce/packet.hpp>

#include <isa-l/crc.h>

namespace ndcm::ndi::roce {

std::uint32_t fast_crc32(std::uint32_t crc, const std::uint8_t* bytes, std::size_t size)
{
    return crc32_gzip_refl(crc, bytes, size);
}

} // namespace ndcm::ndi::roce
