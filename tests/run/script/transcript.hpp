// What the script prints. Nothing in it depends on a port, a QP number or a device's limits.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <functional>
#include <string>
#include <thread>

namespace script {

void say(const std::string& line);

/// "0", or the result and the name of errno.
std::string outcome(int result);

/// "limit" for the device's limit, which it takes from the first device, and otherwise the number.
std::string depth(unsigned value);
std::uint8_t depth_limit();

/// Its length, and its text up to the first zero.
std::string private_data(const void* data, std::size_t size);

std::string state_name(ibv_qp_state state);
std::string mask_names(int mask);
std::string access_names(unsigned flags);
std::string yes_no(bool value);

/// Runs the other side of a call that blocks. What it says is printed when it is destroyed.
class Beside {
public:
    explicit Beside(const std::function<void()>& work);
    Beside(const Beside&) = delete;
    Beside& operator=(const Beside&) = delete;
    ~Beside();

private:
    std::string lines_;
    std::thread thread_;
};

} // namespace script
