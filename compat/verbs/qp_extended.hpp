// The ibv_wr_ calls, which build requests step by step.
#pragma once

#include <ndi/base/pinned.hpp>
#include <ndi/base/work.hpp>

#include <infiniband/verbs.h>

#include <vector>

namespace ndcm::compat::verbs {

class Qp;

/// The requests between wr_start and wr_complete, which are posted all or none. The steps cannot
/// fail, so the first error is kept for complete().
class Batch : ndi::Pinned {
public:
    /// The send_ops_flags that it has: all up to IBV_QP_EX_WITH_SEND_WITH_INV.
    static constexpr std::uint64_t operations = IBV_QP_EX_WITH_SEND_WITH_INV * 2U - 1;

    explicit Batch(Qp& qp) : qp_{qp} {}

    /// Other threads wait here until complete() or abort().
    void start();
    [[nodiscard]] int complete();
    void abort();

    /// Begins a request, with the QP's wr_id and wr_flags.
    void add(const ibv_send_wr& wr) noexcept;

    // These give the newest request its data.
    void set_buffers(std::span<const ibv_sge> buffers) noexcept;
    void copy_inline(std::span<const ibv_data_buf> buffers) noexcept;

    void fail(int error) noexcept;

private:
    struct Work {
        ibv_send_wr wr;
        boost::container::static_vector<ibv_sge, ndi::most_buffers> buffers{};
        std::vector<std::byte> inline_data{};
    };

    [[nodiscard]] int post();

    Qp& qp_;
    std::mutex mutex_;
    std::vector<Work> work_;
    int error_ = 0;
};

/// Fills in the calls of a QP that has a Batch.
void add_extended_calls(ibv_qp_ex& qp);

} // namespace ndcm::compat::verbs
