// The C interface, with values instead of buffers. NDCM_FABRIC and NDCM_TEST_ADDRESS say where the
// tests stand.
#pragma once

#include <uapi/ndcm.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <ostream>
#include <span>
#include <string>
#include <vector>

namespace ndcm::tests {

using Buffer = std::vector<std::byte>;

/// A status that prints by name.
struct Status {
    ndcm_status value = NDCM_STATUS_SUCCESS;

    friend bool operator==(Status a, ndcm_status b) { return a.value == b; }
    friend std::ostream& operator<<(std::ostream& out, Status status)
    {
        return out << ndcm_status_name(status.value) << " (" << ndcm_last_error() << ')';
    }
};

template <class T>
Buffer bytes_of(const T& value, std::string_view tail = {})
{
    Buffer bytes(sizeof value + tail.size());
    std::memcpy(bytes.data(), &value, sizeof value);
    tail.copy(reinterpret_cast<char*>(bytes.data()) + sizeof value, tail.size());
    return bytes;
}

inline Buffer bytes_of(Buffer bytes)
{
    return bytes;
}

template <class T>
T value_at(std::span<const std::byte> bytes, std::size_t offset = 0)
{
    T value;
    std::memcpy(&value, bytes.subspan(offset, sizeof value).data(), sizeof value);
    return value;
}

/// One ioctl with a tag, and its output.
class Call {
public:
    Call(ndcm_file file, std::uint32_t code, const Buffer& in, std::size_t out_size);

    /// What ndcm_ioctl() returned.
    [[nodiscard]] Status returned() const { return {returned_}; }

    /// Whether it has ended, without waiting.
    bool is_done() { return collect(0); }

    /// How it ended. Throws rather than hang.
    Status status();

    /// The output of a call that must succeed.
    template <class Out>
    Out result()
    {
        succeed();
        return value_at<Out>(*out_);
    }

    /// Throws unless it succeeds.
    void succeed();

    [[nodiscard]] std::uint64_t tag() const { return tag_; }
    [[nodiscard]] std::uint32_t bytes() const { return bytes_; }
    [[nodiscard]] const Buffer& output() const { return *out_; }

private:
    bool collect(std::int32_t timeout_ms);

    ndcm_file file_;
    std::uint64_t tag_;
    std::shared_ptr<Buffer> out_;
    std::uint32_t bytes_ = 0;
    ndcm_status returned_;
    ndcm_status status_;

    friend class File;
};

class File {
public:
    File();
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File() { ndcm_close(id); }

    template <class In>
    Call call(std::uint32_t code, const In& in, std::size_t out_size = 0)
    {
        Call made{id, code, bytes_of(in), out_size};
        if (made.returned() == NDCM_STATUS_PENDING) outputs_.push_back(made.out_);
        return made;
    }

    /// The output of a call that must succeed.
    template <class Out, class In>
    Out get(std::uint32_t code, const In& in)
    {
        return call(code, in, sizeof(Out)).template result<Out>();
    }

    ndcm_file id = 0;

private:
    std::vector<std::shared_ptr<Buffer>> outputs_; // A call may outlast the test's interest in it.
};

/// The local address under test. `port` is in network order.
ndcm_sockaddr test_address(std::uint16_t port = 0);

ndcm_sockaddr parsed(const std::string& text);

/// What serves test_address().
ndcm_address_info test_adapter();

inline std::uint64_t address_of(const void* memory)
{
    return reinterpret_cast<std::uintptr_t>(memory);
}

} // namespace ndcm::tests
