#include "transcript.hpp"

#include <rdma/rdma_cma.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <span>
#include <stdexcept>

namespace script {
namespace {

thread_local std::string* held_back = nullptr;

struct Bit {
    unsigned value;
    const char* name;
};

std::string names_of(unsigned bits, std::span<const Bit> known)
{
    std::string names;
    for (const Bit& bit : known) {
        if ((bits & bit.value) != 0) names += std::string{"|"} + bit.name;
        bits &= ~bit.value;
    }
    if (bits != 0) names += '|' + std::to_string(bits);
    return names.empty() ? "none" : names.substr(1);
}

} // namespace

void say(const std::string& line)
{
    if (held_back != nullptr)
        *held_back += line + '\n';
    else
        std::cout << line << '\n' << std::flush;
}

std::string outcome(int result)
{
    if (result == 0) return "0";
    const char* name = strerrorname_np(errno);
    return std::to_string(result) + ' ' + (name != nullptr ? name : "with no errno");
}

std::uint8_t depth_limit()
{
    static const std::uint8_t limit = [] {
        ibv_context** devices = rdma_get_devices(nullptr);
        ibv_device_attr attr{};
        if (devices == nullptr || devices[0] == nullptr || ibv_query_device(devices[0], &attr) != 0)
            throw std::runtime_error{"there is no RDMA device"};
        rdma_free_devices(devices);
        return static_cast<std::uint8_t>(attr.max_qp_rd_atom);
    }();
    return limit;
}

std::string depth(unsigned value)
{
    return value == depth_limit() ? "limit" : std::to_string(value);
}

std::string private_data(const void* data, std::size_t size)
{
    if (data == nullptr) return std::to_string(size) + " null";
    const auto* text = static_cast<const char*>(data);
    return std::to_string(size) + " \"" + std::string{text, strnlen(text, size)} + '"';
}

std::string state_name(ibv_qp_state state)
{
    constexpr std::array names{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR", "UNKNOWN"};
    return names.at(state);
}

std::string mask_names(int mask)
{
    constexpr auto bits = std::to_array<Bit>({
        {IBV_QP_STATE, "STATE"},
        {IBV_QP_ACCESS_FLAGS, "ACCESS_FLAGS"},
        {IBV_QP_PKEY_INDEX, "PKEY_INDEX"},
        {IBV_QP_PORT, "PORT"},
        {IBV_QP_AV, "AV"},
        {IBV_QP_PATH_MTU, "PATH_MTU"},
        {IBV_QP_TIMEOUT, "TIMEOUT"},
        {IBV_QP_RETRY_CNT, "RETRY_CNT"},
        {IBV_QP_RNR_RETRY, "RNR_RETRY"},
        {IBV_QP_RQ_PSN, "RQ_PSN"},
        {IBV_QP_MAX_QP_RD_ATOMIC, "MAX_QP_RD_ATOMIC"},
        {IBV_QP_MIN_RNR_TIMER, "MIN_RNR_TIMER"},
        {IBV_QP_SQ_PSN, "SQ_PSN"},
        {IBV_QP_MAX_DEST_RD_ATOMIC, "MAX_DEST_RD_ATOMIC"},
        {IBV_QP_DEST_QPN, "DEST_QPN"},
    });
    return names_of(static_cast<unsigned>(mask), bits);
}

std::string access_names(unsigned flags)
{
    constexpr auto bits = std::to_array<Bit>({{IBV_ACCESS_LOCAL_WRITE, "local"},
                                              {IBV_ACCESS_REMOTE_WRITE, "write"},
                                              {IBV_ACCESS_REMOTE_READ, "read"},
                                              {IBV_ACCESS_REMOTE_ATOMIC, "atomic"}});
    // Linux also grants the two rights to flush, on a device that can.
    constexpr unsigned flush = 3U << 8U;
    return names_of(flags & ~flush, bits);
}

std::string yes_no(bool value)
{
    return value ? "yes" : "no";
}

Beside::Beside(const std::function<void()>& work)
    : thread_{[this, work] {
          held_back = &lines_;
          try {
              work();
          } catch (const std::exception& error) {
              say(std::string{"stopped: "} + error.what());
          }
      }}
{}

Beside::~Beside()
{
    thread_.join();
    std::cout << lines_ << std::flush;
}

} // namespace script
