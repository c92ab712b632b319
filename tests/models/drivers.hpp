#pragma once

#include <infiniband/verbs.h>

#include <cerrno>
#include <cstdint>
#include <string_view>

namespace model {

/// iWARP sits on siw, and the rest on Soft-RoCE.
enum class Transport { roce, omni_path, iwarp, efa };

/// What create_qp() grants, if it is asked for no more than Inline::most.
enum class Grant { as_asked, most, none, power_of_two, rest_of_wqe };

/// What post_send() does with IBV_SEND_INLINE.
enum class InlineFlag { honoured, ignored };

struct Inline {
    Grant grant = Grant::as_asked;
    std::uint32_t most = 0;
    bool refuses_more = true;
    InlineFlag flag = InlineFlag::honoured;
    int post_error = EINVAL; ///< For more bytes than were granted.
};

/// Each is lowered to what the driver underneath can do.
struct Limits {
    int qp_wr = 0;
    int send_sge = 0;
    int recv_sge = 0;
    int read_sge = 0;
    int cqe = 0;
    int srq_wr = 0; ///< 0 if there are no SRQs.
    int srq_sge = 0;
    int resp_res = 0;
    int init_depth = 0;
    std::uint32_t message = 1U << 31U;
};

/// When an SRQ's QP that has gone to ERR raises IBV_EVENT_QP_LAST_WQE_REACHED.
enum class LastWqe { at_once, later };

/// Which calls delete a QP's unpolled completions.
enum class Purge { never, on_destroy, on_reset_and_destroy };

/// Whose way with the read depths an iWARP driver has. See cm.cpp.
enum class Depths { unchanged, cxgb4, irdma, erdma };

struct Driver {
    std::string_view name;
    Transport transport = Transport::roce;
    std::uint32_t vendor = 0;
    std::uint32_t part = 0;
    std::string_view firmware;
    Limits limits;
    Inline inlined;

    unsigned window_flags = 0;
    bool allocates_windows = false;
    bool implicit_paging = false;
    bool resizes_cq = false;
    bool doubles_cq = false;
    int srq_resize_error = 0;
    Purge purge = Purge::never;
    LastWqe last_wqe = LastWqe::later;

    bool queries_qp = true;
    bool needs_receive_queue = false;
    bool checks_keys_at_post = false;
    bool checks_state_at_post = false;
    bool invalidates = true;
    bool has_atomics = true;              ///< If the driver underneath has them.
    bool reads_first_sge = false;         ///< Even if num_sge is 0.
    unsigned region_flags = ~unsigned{0}; ///< Those that reg_mr() takes.

    Depths depths = Depths::unchanged;
    bool lengthens_private_data = false;
    bool listener_owns_requests = false;
    int closed_port = 0; ///< iWARP: the errno in the "rejected" event, here and below.
    int rejected = 0;
};

/// The one that NDCM_TEST_MODEL names. Ends the program if it names none.
const Driver& driver();

inline bool is_iwarp()
{
    return driver().transport == Transport::iwarp;
}

/// Ends the program, for a mistake in the test's set-up.
[[noreturn]] void give_up(std::string_view why);

} // namespace model
