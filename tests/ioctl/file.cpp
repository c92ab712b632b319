#include "file.hpp"

#include <atomic>
#include <stdexcept>

namespace ndcm::tests {
namespace {

std::atomic<std::uint64_t> last_tag = 0;

void check(ndcm_status status)
{
    if (status == NDCM_STATUS_SUCCESS) return;
    throw std::runtime_error{std::string{ndcm_status_name(status)} + ": " + ndcm_last_error()};
}

} // namespace

Call::Call(ndcm_file file, std::uint32_t code, const Buffer& in, std::size_t out_size)
    : file_{file},
      tag_{++last_tag},
      out_{std::make_shared<Buffer>(out_size, std::byte{0xee})},
      returned_{ndcm_ioctl(file, code, in.data(), static_cast<std::uint32_t>(in.size()),
                           out_->data(), static_cast<std::uint32_t>(out_size), &bytes_, tag_)},
      status_{returned_}
{}

bool Call::collect(std::int32_t timeout_ms)
{
    ndcm_result result{};
    if (status_ == NDCM_STATUS_PENDING &&
        ndcm_wait(file_, tag_, timeout_ms, &result) == NDCM_STATUS_SUCCESS) {
        status_ = result.status;
        bytes_ = result.bytes;
    }
    return status_ != NDCM_STATUS_PENDING;
}

Status Call::status()
{
    if (!collect(30'000)) throw std::runtime_error{"a call did not end"};
    return {status_};
}

void Call::succeed()
{
    check(status().value);
}

File::File()
{
    check(ndcm_open(&id));
}

ndcm_sockaddr parsed(const std::string& text)
{
    ndcm_sockaddr address{};
    check(ndcm_parse_address(text.c_str(), &address));
    return address;
}

ndcm_sockaddr test_address(std::uint16_t port)
{
    const char* const chosen = std::getenv("NDCM_TEST_ADDRESS");
    ndcm_sockaddr address = parsed(chosen != nullptr ? chosen : "127.0.0.1");
    address.port = port;
    return address;
}

ndcm_address_info test_adapter()
{
    return File{}.get<ndcm_address_info>(NDCM_QUERY_ADDRESS, ndcm_address_query{test_address()});
}

} // namespace ndcm::tests
