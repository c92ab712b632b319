// IBAL's calls for adapters, memory and queues, which every version has in the same form.
#pragma once

#include <ioctl/abi.hpp>

namespace ndcm::ioctl::ibal {

/// That version's ABI with those calls and the bind, but without the calls for connections.
[[nodiscard]] Abi resource_calls(std::uint32_t number);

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
