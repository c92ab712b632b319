// IBAL's calls for adapters, memory and queues, which every version has in the same form.
#pragma once

#include <ioctl/abi.hpp>

namespace ndcm::ioctl::ibal {

/// The codes that moved between versions.
struct MovedCodes {
    std::uint32_t create_cq;
    std::uint32_t notify_cq;
    std::uint32_t cancel_cq;
    std::uint32_t modify_qp;
    std::uint32_t noop;
};

/// An ABI with those calls and the bind, and then `connections`.
[[nodiscard]] Abi version(std::uint32_t number, const MovedCodes& codes,
                          std::initializer_list<Entry> connections);

/// The NDCM_IB_* for the exception that is being handled.
[[nodiscard]] std::uint32_t ib_status_of_exception();

/// `Function`, succeeding always, with its failure as an NDCM_IB_* in the output.
template <auto Function>
constexpr auto in_band = []<class Out, class In>(Out (*)(Exchange&, const In&)) {
    return +[](Exchange& exchange, const In& in) -> Out {
        try {
            return Function(exchange, in);
        } catch (...) {
            Out out{};
            if constexpr (std::is_integral_v<Out>) {
                out = ib_status_of_exception();
            } else {
                out.status = ib_status_of_exception();
            }
            return out;
        }
    };
}(Function);

} // namespace ndcm::ioctl::ibal
