// Which attributes each move of an RC QP takes, and which values.
#pragma once

#include <cep/qp.hpp>

#include <infiniband/verbs.h>

namespace ndcm::compat::verbs {

/// What a QP has after ibv_modify_qp() with `given` and `mask`. Throws if that is not allowed.
[[nodiscard]] ibv_qp_attr changed(const ibv_qp_attr& current, const ibv_qp_attr& given,
                                  unsigned mask);

/// For INIT, RTR or RTS.
[[nodiscard]] cep::QpAttributes to_transport(const ibv_qp_attr& attr);

} // namespace ndcm::compat::verbs
