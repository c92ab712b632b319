#include <compat/verbs/qp_attributes.hpp>

#include <compat/verbs/call.hpp>
#include <compat/verbs/settings.hpp>

namespace ndcm::compat::verbs {
namespace {

struct Move {
    ibv_qp_state from;
    ibv_qp_state to;
    unsigned needed;
    unsigned optional;
};

constexpr unsigned of_init = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
constexpr unsigned of_rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                            IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr unsigned of_rts =
    IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
constexpr unsigned while_connected = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER |
                                     IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE;

constexpr auto moves = std::to_array<Move>({
    {IBV_QPS_RESET, IBV_QPS_INIT, of_init, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, of_init},
    {IBV_QPS_INIT, IBV_QPS_RTR, of_rtr, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_ALT_PATH},
    {IBV_QPS_RTR, IBV_QPS_RTS, of_rts, while_connected},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, while_connected},
});

std::string_view name(ibv_qp_state state)
{
    constexpr std::array names{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
    return state < names.size() ? names[state] : "an unknown state";
}

/// As in "IBV_QP_AV | IBV_QP_PATH_MTU".
std::string names_in(unsigned mask)
{
    constexpr std::array by_bit{"STATE",
                                "CUR_STATE",
                                "EN_SQD_ASYNC_NOTIFY",
                                "ACCESS_FLAGS",
                                "PKEY_INDEX",
                                "PORT",
                                "QKEY",
                                "AV",
                                "PATH_MTU",
                                "TIMEOUT",
                                "RETRY_CNT",
                                "RNR_RETRY",
                                "RQ_PSN",
                                "MAX_QP_RD_ATOMIC",
                                "ALT_PATH",
                                "MIN_RNR_TIMER",
                                "SQ_PSN",
                                "MAX_DEST_RD_ATOMIC",
                                "PATH_MIG_STATE",
                                "CAP",
                                "DEST_QPN"};
    std::string text;
    for (; mask != 0; mask &= mask - 1) {
        const auto bit = static_cast<unsigned>(std::countr_zero(mask));
        if (!text.empty()) text += " | ";
        text += bit < by_bit.size() ? fmt::format("IBV_QP_{}", by_bit[bit])
                                    : fmt::format("{:#x}", 1U << bit);
    }
    return text;
}

Move find_move(ibv_qp_state from, ibv_qp_state to)
{
    if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
        return {from, to, 0, 0};
    for (const Move& move : moves) {
        if (move.from == from && move.to == to) return move;
    }
    if (from == IBV_QPS_RTS && to == IBV_QPS_SQD) refuse(EOPNOTSUPP, "a QP has no SQD state");
    refuse(EINVAL, "a QP cannot move from {} to {}", name(from), name(to));
}

void check_mask(const Move& move, unsigned mask)
{
    if (const unsigned missing = move.needed & ~mask)
        refuse(EINVAL, "the move to {} lacks {}", name(move.to), names_in(missing));
    if (const unsigned extra = mask & ~(move.needed | move.optional | IBV_QP_STATE))
        refuse(EINVAL, "the move to {} does not take {}", name(move.to), names_in(extra));
}

void check_address(const ibv_ah_attr& address)
{
    ndi::check_size("the address vector's port", address.port_num, only_port, only_port);
    if (address.is_global != 0) {
        ndi::check_size("sgid_index", address.grh.sgid_index, 0, 0);
    } else if (Settings::get().requires_grh) {
        refuse(EINVAL, "on RoCE an address vector needs a GRH: set is_global");
    }
}

/// Programs choose it for an adapter, and here the peer is a process that may be kept waiting. So
/// the ack-timeout tunable can raise it. 0 already means for ever.
cep::TimeoutCode ack_timeout(const ibv_qp_attr& attr)
{
    const std::optional<cep::Duration>& least = Settings::get().least_ack_timeout;
    const cep::TimeoutCode asked{attr.timeout};
    return least && attr.timeout != 0 ? std::max(asked, cep::timeout_code(*least)) : asked;
}

} // namespace

ibv_qp_attr changed(const ibv_qp_attr& current, const ibv_qp_attr& given, unsigned mask)
{
    const auto has = [&](unsigned bit) { return (mask & bit) != 0; };
    const Move move =
        find_move(current.qp_state, has(IBV_QP_STATE) ? given.qp_state : current.qp_state);
    check_mask(move, mask);
    if (has(IBV_QP_CUR_STATE) && given.cur_qp_state != move.from)
        refuse(EINVAL, "cur_qp_state is not the QP's state, {}", name(move.from));
    if (move.to == IBV_QPS_RESET) return {};
    if (has(IBV_QP_AV)) check_address(given.ah_attr);

    ibv_qp_attr next = current;
    next.qp_state = move.to;
    const auto take = [&](unsigned bit, auto member) {
        if (has(bit)) next.*member = given.*member;
    };
    const auto take_within = [&](unsigned bit, auto member, std::string_view name, unsigned least,
                                 unsigned most) {
        if (has(bit)) ndi::check_size(name, given.*member, least, most);
        take(bit, member);
    };
    // Drivers keep the bits that the wire has room for.
    const auto take_bits = [&]<class Field>(unsigned bit, Field ibv_qp_attr::* member,
                                            unsigned bits) {
        if (has(bit)) next.*member = static_cast<Field>(given.*member & ((1U << bits) - 1));
    };

    using Attr = ibv_qp_attr;
    const cep::Depths depths = Settings::get().max_depths();
    take_within(IBV_QP_PKEY_INDEX, &Attr::pkey_index, "pkey_index", 0, 0);
    take_within(IBV_QP_PORT, &Attr::port_num, "port_num", only_port, only_port);
    take_within(IBV_QP_PATH_MTU, &Attr::path_mtu, "path_mtu", IBV_MTU_256, IBV_MTU_4096);
    take_within(IBV_QP_TIMEOUT, &Attr::timeout, "timeout", 0, 31);
    take_within(IBV_QP_MAX_DEST_RD_ATOMIC, &Attr::max_dest_rd_atomic, "max_dest_rd_atomic", 0,
                depths.resp_res);
    take_within(IBV_QP_MAX_QP_RD_ATOMIC, &Attr::max_rd_atomic, "max_rd_atomic", 0,
                depths.init_depth);
    take_bits(IBV_QP_DEST_QPN, &Attr::dest_qp_num, 24);
    take_bits(IBV_QP_RQ_PSN, &Attr::rq_psn, 24);
    take_bits(IBV_QP_SQ_PSN, &Attr::sq_psn, 24);
    take_bits(IBV_QP_MIN_RNR_TIMER, &Attr::min_rnr_timer, 5);
    take_bits(IBV_QP_RETRY_CNT, &Attr::retry_cnt, 3);
    take_bits(IBV_QP_RNR_RETRY, &Attr::rnr_retry, 3);
    take(IBV_QP_ACCESS_FLAGS, &Attr::qp_access_flags);
    take(IBV_QP_AV, &Attr::ah_attr);
    // The device does not claim path migration, so these are only kept for a query.
    take(IBV_QP_PATH_MIG_STATE, &Attr::path_mig_state);
    take(IBV_QP_ALT_PATH, &Attr::alt_ah_attr);
    take(IBV_QP_ALT_PATH, &Attr::alt_pkey_index);
    take(IBV_QP_ALT_PATH, &Attr::alt_port_num);
    take(IBV_QP_ALT_PATH, &Attr::alt_timeout);
    return next;
}

cep::QpAttributes to_transport(const ibv_qp_attr& attr)
{
    const auto allows = [&](unsigned right) { return (attr.qp_access_flags & right) != 0; };
    return {.state = static_cast<cep::QpState>(attr.qp_state),
            .remote_write = allows(IBV_ACCESS_REMOTE_WRITE),
            .remote_read = allows(IBV_ACCESS_REMOTE_READ),
            .remote_atomic = allows(IBV_ACCESS_REMOTE_ATOMIC),
            .dest_qpn = cep::Qpn{attr.dest_qp_num},
            .rq_psn = cep::Psn{attr.rq_psn},
            .path_mtu = static_cast<cep::Mtu>(std::max(attr.path_mtu, IBV_MTU_256)),
            .traffic_class = attr.ah_attr.grh.traffic_class,
            .max_dest_rd_atomic = attr.max_dest_rd_atomic,
            .min_rnr_timer = cep::RnrTimer{attr.min_rnr_timer},
            .sq_psn = cep::Psn{attr.sq_psn},
            .max_rd_atomic = attr.max_rd_atomic,
            .timeout = ack_timeout(attr),
            .retry_cnt = attr.retry_cnt,
            .rnr_retry = attr.rnr_retry};
}

} // namespace ndcm::compat::verbs
