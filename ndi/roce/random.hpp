#pragma once

#include <ndi/detail/failure.hpp>

#include <sys/random.h>

#include <array>

namespace ndcm::ndi::roce {

/// The kernel's randomness, fetched in batches. RoCE has no authentication, so ids, QP numbers,
/// PSNs and keys that cannot be guessed are all that stops a blind sender.
class Random {
public:
    std::uint64_t operator()()
    {
        if (left_ == 0) {
            // Up to 256 bytes come whole and uninterrupted.
            if (getrandom(batch_.data(), sizeof batch_, 0) < 0)
                detail::fail_with_errno("get random bytes");
            left_ = batch_.size();
        }
        return batch_[--left_];
    }

    std::uint32_t bits24() { return (*this)() & 0xff'ffffU; }

private:
    std::array<std::uint64_t, 32> batch_{};
    std::size_t left_ = 0;
};

} // namespace ndcm::ndi::roce
