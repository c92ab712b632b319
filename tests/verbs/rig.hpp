// Two RC QPs in one process, which are connected out of band.
#pragma once

#include "catch.hpp"

#include <infiniband/verbs.h>

#include <array>
#include <memory>
#include <optional>
#include <utility>

namespace ndcm::verbs_test {

inline constexpr unsigned remote_rights =
    IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;

struct SideOptions {
    bool has_srq = false;
    int cq_entries = 64;
};

/// Closing its context destroys all that was made on it.
struct Side {
    explicit Side(const SideOptions& options = {});

    [[nodiscard]] ibv_qp* make_qp() const;
    void move_to(ibv_qp_state state) const;
    void start(const Side& peer, ibv_qp_state last = IBV_QPS_RTS) const;
    [[nodiscard]] ibv_qp_state state() const;

    [[nodiscard]] std::uint64_t address(std::size_t word = 0) const;
    [[nodiscard]] ibv_sge buffer(std::size_t word = 0) const;

    // These return 0 or an errno.
    [[nodiscard]] int post(ibv_send_wr wr, std::optional<ibv_sge> sge = {}) const;
    [[nodiscard]] int send(unsigned flags = 0) const;
    [[nodiscard]] int receive(std::uint64_t id = 0) const;

    /// Writes its first word to the peer, and waits for the completion.
    [[nodiscard]] ibv_wc_status write(std::uint64_t to, std::uint32_t rkey) const;

    // These wait, and fail the test after a while.
    [[nodiscard]] ibv_wc completion() const;
    [[nodiscard]] ibv_event_type async_event() const;

    [[nodiscard]] bool has_completion() const;

    alignas(4096) std::array<std::uint64_t, 64> words{};
    std::unique_ptr<ibv_context, int (*)(ibv_context*)> context;
    ibv_pd* pd;
    ibv_comp_channel* channel;
    ibv_cq* cq;
    ibv_mr* mr; // Of the words, with every right.
    ibv_srq* srq = nullptr;
    ibv_qp* qp = nullptr;
};

struct Pair {
    explicit Pair(const SideOptions& of_b = {}) : b{of_b} { connect(); }

    /// From RESET.
    void connect() const
    {
        a.start(b);
        b.start(a);
    }

    /// Sends a message from `a`, and waits until `b` has it.
    void deliver(unsigned flags = 0) const;

    Side a;
    Side b;
};

[[nodiscard]] bool is_readable(int fd, int wait_ms = 0);

} // namespace ndcm::verbs_test
