#pragma once

#include <cep/qp.hpp>
#include <ndi/adapter.hpp>

namespace ndcm::ndi {

namespace detail {
class Qp;
} // namespace detail

/// A reliable-connected queue pair. It starts in INIT, serves one connection, and is moved by the
/// Connector that it is attached to.
///
/// Copies share the QP, which lives while a copy or its Connector does. Any thread may use them.
class QueuePair {
public:
    /// A new QP on `adapter`. @throws Error if the device refuses.
    explicit QueuePair(const Adapter& adapter);

    /// The QP's number.
    [[nodiscard]] cep::Qpn number() const;

    /// Its state and attributes, as the device reports them. A device may round depths up.
    [[nodiscard]] cep::QpAttributes query() const;

    /// Moves it to the error state for good, which ends its connection.
    void flush();

    /// The executor that its operations complete on.
    [[nodiscard]] const Executor& get_executor() const { return executor_; }

private:
    friend detail::Access;
    QueuePair(Executor executor, std::shared_ptr<detail::Qp> core);

    Executor executor_;
    std::shared_ptr<detail::Qp> core_;
};

} // namespace ndcm::ndi
