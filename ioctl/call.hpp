// A call that pends, and where its results go.
#pragma once

#include <ioctl/device.hpp>

#include <boost/intrusive/list.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <span>
#include <string>
#include <utility>

namespace ndcm::ioctl {

/// The caller's output buffer. It is only ever written, and only with initialised bytes.
class Output {
public:
    Output() = default;
    explicit Output(std::span<std::byte> buffer) : buffer_{buffer} {}

    [[nodiscard]] std::size_t room() const { return buffer_.size(); }

    /// The byte count that the caller gets.
    [[nodiscard]] std::uint32_t count() const { return count_; }
    void set_count(std::size_t count) { count_ = static_cast<std::uint32_t>(count); }

    /// Writes as much as fits.
    void write_bytes(std::span<const std::byte> bytes)
    {
        set_count(std::min(bytes.size(), room()));
        if (count_ != 0) std::memcpy(buffer_.data(), bytes.data(), count_);
    }

    template <class T>
    void write(const T& value)
    {
        static_assert(std::has_unique_object_representations_v<T>, "padding must have a name");
        write_bytes(std::as_bytes(std::span{&value, 1}));
    }

    /// Fills a buffer of any length with a little-endian number.
    void write_word(std::uint8_t value)
    {
        std::ranges::fill(buffer_, std::byte{});
        write(value);
        set_count(room());
    }

private:
    std::span<std::byte> buffer_;
    std::uint32_t count_ = 0;
};

/// How one ABI's status differs from the core's.
struct StatusMapping {
    ndcm_status from;
    ndcm_status to;
};

using StatusMap = std::span<const StatusMapping>;

[[nodiscard]] inline ndcm_status map_status(ndcm_status status, StatusMap status_map)
{
    const auto mapping = std::ranges::find(status_map, status, &StatusMapping::from);
    return mapping == status_map.end() ? status : mapping->to;
}

using AutoUnlink =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// A list that does not own its members, and that each can leave by itself.
template <class T>
using IntrusiveList = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;

/// An ioctl that has not ended. Its File owns it, and it waits in a list of the object that will
/// end it.
class Call : public AutoUnlink {
public:
    Call(File& file, std::uint64_t tag, std::uint64_t serial, Output output, StatusMap status_map)
        : file_{file},
          serial_{serial},
          output_{output},
          status_map_{status_map},
          result_{.tag = tag}
    {}

    /// Writes the output if the call succeeds. If it throws, the call fails instead.
    void on_success(std::function<void(Output&)> write) { on_success_ = std::move(write); }

    /// For when cancelling means more than ending the call. `stop` must finish it.
    void on_cancel(std::function<void()> stop) { on_cancel_ = std::move(stop); }

    /// Ends it. After this it may be gone, and with it whatever its two functions held.
    void finish(ndcm_status status, std::string_view cause = {}) noexcept;

    void cancel()
    {
        on_cancel_ ? std::exchange(on_cancel_, nullptr)() : finish(NDCM_STATUS_CANCELLED);
    }

    [[nodiscard]] bool is_older_than(const Call& other) const { return serial_ < other.serial_; }

private:
    friend File;

    File& file_;
    std::list<Call>::iterator place_;
    std::multimap<std::uint64_t, Call*>::iterator by_tag_;
    bool is_finished_ = false;
    std::uint64_t serial_;
    Output output_;
    StatusMap status_map_;
    std::function<void(Output&)> on_success_;
    std::function<void()> on_cancel_;
    ndcm_result result_;
    std::string cause_;
};

/// Oldest first.
inline void finish_all(IntrusiveList<Call>& calls, ndcm_status status,
                       std::string_view cause = {}) noexcept
{
    while (!calls.empty()) calls.front().finish(status, cause);
}

} // namespace ndcm::ioctl
