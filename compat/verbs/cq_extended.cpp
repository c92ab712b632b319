// Polling an extended CQ: one completion at a time, which the program reads field by field.
#include <compat/verbs/cq.hpp>

namespace ndcm::compat::verbs {
namespace {

int next_poll(ibv_cq_ex* polled)
{
    return to_errno([&] {
        Cq& cq = Cq::of(polled);
        if (cq.poll({&cq.current, 1}) == 0) return ENOENT;
        cq.wr_id = cq.current.wr_id;
        cq.status = cq.current.status;
        return 0;
    });
}

void end_poll(ibv_cq_ex* polled)
{
    static_cast<Cq*>(polled)->polling.unlock();
}

/// After a failure the program does not call end_poll.
int start_poll(ibv_cq_ex* polled, ibv_poll_cq_attr* attr)
{
    if (attr != nullptr && attr->comp_mask != 0) return failed(EINVAL);
    static_cast<Cq*>(polled)->polling.lock();
    const int error = next_poll(polled);
    if (error != 0) end_poll(polled);
    return error;
}

const ibv_wc& current_of(ibv_cq_ex* polled)
{
    return static_cast<Cq*>(polled)->current;
}

} // namespace

void add_extended_calls(ibv_cq_ex& cq)
{
    cq.start_poll = start_poll;
    cq.next_poll = next_poll;
    cq.end_poll = end_poll;
    cq.read_opcode = [](ibv_cq_ex* of) { return current_of(of).opcode; };
    cq.read_vendor_err = [](ibv_cq_ex* of) { return current_of(of).vendor_err; };
    cq.read_byte_len = [](ibv_cq_ex* of) { return current_of(of).byte_len; };
    cq.read_imm_data = [](ibv_cq_ex* of) { return current_of(of).imm_data; };
    cq.read_qp_num = [](ibv_cq_ex* of) { return current_of(of).qp_num; };
    cq.read_src_qp = [](ibv_cq_ex* of) { return current_of(of).src_qp; };
    cq.read_wc_flags = [](ibv_cq_ex* of) { return current_of(of).wc_flags; };
    cq.read_slid = [](ibv_cq_ex* of) -> std::uint32_t { return current_of(of).slid; };
    cq.read_sl = [](ibv_cq_ex* of) { return current_of(of).sl; };
    cq.read_dlid_path_bits = [](ibv_cq_ex* of) { return current_of(of).dlid_path_bits; };
}

} // namespace ndcm::compat::verbs
