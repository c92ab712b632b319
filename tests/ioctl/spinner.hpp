#pragma once

#include "samples.hpp"

#include <deque>
#include <functional>
#include <mutex>

namespace ndcm::tests {

/// Makes arbitrary calls, from any number of threads, and keeps count of those that pend.
class Spinner {
public:
    /// Gives a number below its argument.
    using Choose = std::function<std::size_t(std::size_t)>;

    struct Tally {
        std::size_t pended = 0;
        std::size_t succeeded = 0;  ///< Of those.
        std::size_t miscounted = 0; ///< Pended and did not end once, or ended and had not pended.
    };

    explicit Spinner(std::uint32_t version);

    /// One ioctl, post, poll, cancel, or close and open.
    void step(const Choose& choose);

    /// Closes every file. No step may be running.
    Tally finish();

private:
    struct Record {
        const Sample* sample;
        Buffer output;
        bool pended = false;
        int endings = 0;
        ndcm_status status = NDCM_STATUS_PENDING;
    };

    static void on_result(void* self, const ndcm_result* result, const char* cause);
    ndcm_file open_file();
    void ioctl(ndcm_file file, const Choose& choose);
    void note(Record& record);

    std::uint32_t version_;
    std::mutex mutex_;           // Never held while calling the device.
    std::deque<Record> records_; // By tag, from 1.
    std::map<Kind, std::vector<std::uint64_t>> handles_;
    std::array<ndcm_file, 3> files_{};
    World world_;
};

} // namespace ndcm::tests
