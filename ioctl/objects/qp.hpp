#pragma once

#include <ioctl/objects/queues.hpp>
#include <ndi/queue_pair.hpp>

struct ndcm_qp {};

namespace ndcm::ioctl {

class Connector;

class Qp : public Object, public ndcm_qp {
public:
    static constexpr const char* noun = "QP";

    struct Parts {
        Pd& pd;
        Cq& send_cq;
        Cq& receive_cq;
        Srq* srq = nullptr;
        std::uint32_t send_depth = 0;
        std::uint32_t receive_depth = 0;
        std::uint32_t max_sge = 0;
        std::uint32_t max_inline = 0;
        std::uint64_t context = 0;
    };

    explicit Qp(const Parts& parts);

    [[nodiscard]] ndi::QueuePair& queue() { return queue_; }
    [[nodiscard]] Adapter& adapter() const { return *adapter_; }
    [[nodiscard]] bool has_srq() const { return has_srq_; }
    [[nodiscard]] std::uint32_t max_inline() const { return max_inline_; }

    /// An NDCM_QP_*.
    [[nodiscard]] std::uint8_t state() const;

    /// The connector that used it last, if that is still there.
    [[nodiscard]] std::shared_ptr<Connector> connector() const { return connector_.lock(); }

    /// A connector that has no handle lives as long as it is its QP's.
    void set_connector(Connector& connector);

    /// As QueuePair's, until abandon(), which any thread may call.
    void hold_flushed(bool hold);
    void abandon();

    /// Ends its requests, and so its connection.
    void close() override;

private:
    std::shared_ptr<Adapter> adapter_;
    ndi::QueuePair queue_;
    bool has_srq_;
    std::uint32_t max_inline_;
    std::atomic<bool> is_abandoned_ = false;
    std::weak_ptr<Connector> connector_;
    std::shared_ptr<Connector> own_connector_;
};

} // namespace ndcm::ioctl
