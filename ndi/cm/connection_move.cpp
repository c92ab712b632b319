// Moving a request to another execution context.
#include <ndi/cm/connection.hpp>
#include <ndi/cm/explain.hpp>
#include <ndi/os/errors.hpp>

namespace ndcm::ndi::cm {
namespace {

/// What is left of a request that has ended, or that could not move. It answers the queries, and
/// an accept fails with its cause.
class EndedId final : public Id {
public:
    EndedId(verbs::SourceAddress& source, const cep::EndpointState& endpoint, const cep::Path& ends,
            Failure cause)
        : Id{source, cep::Side::passive, Phase::accept}, endpoint_{endpoint}, ends_{ends}
    {
        endpoint_.close();
        replace_cause(std::move(cause));
        notify(cep::Notice::closed);
    }

    using Id::replace_cause;

    std::error_code handle(const cep::Input&) override { return {}; }
    [[nodiscard]] const cep::EndpointState& endpoint() const override { return endpoint_; }
    [[nodiscard]] cep::Path ends() const override { return ends_; }

    [[nodiscard]] Successor hand_over(const Options&) override
    {
        return [endpoint = endpoint_, ends = ends_, cause = *cause(),
                fabric = source()->fabric()](Runtime& to) {
            return std::make_shared<EndedId>(*to.open(ends.local, fabric), endpoint, ends, cause);
        };
    }

private:
    struct Copy : cep::EndpointState {
        explicit Copy(const cep::EndpointState& endpoint) : EndpointState{endpoint} {}

        void close()
        {
            cep::PrivateData unused;
            static_cast<void>(handle(cep::Destroy{}, unused));
        }
    };

    Copy endpoint_;
    cep::Path ends_;
};

} // namespace

void Connection::check_same_machine(const Runtime& from, const Runtime& to)
{
    if (&from.machine() != &to.machine())
        fail(Errc::bad_argument,
             "a request can move only to an executor of its own simulated host");
}

std::shared_ptr<Connection> Connection::move(std::shared_ptr<Connection> request, Runtime& to,
                                             const Executor& executor)
{
    Connection& self = *request;
    check_same_machine(*self.runtime_, to);
    std::unique_lock held{self};
    if (self.phase() != Phase::accept || self.qp_ || self.handshake_) {
        fail(Errc::wrong_state,
             "only a request can move to another executor, before its accept and "
             "before it has a QP");
    }
    self.executor_ = executor;
    if (self.runtime_.get() == &to) return request;

    const bool has_ended = self.state() == cep::State::closed;
    std::shared_ptr<EndedId> stand_in;
    Failure cause;
    try {
        return os::within_memory("move the request", [&] {
            auto ended =
                std::make_shared<EndedId>(*self.source(), self.id_->endpoint(), self.ends(),
                                          has_ended ? self.ending() : Failure{});
            const Id::Successor successor =
                (has_ended ? *ended : *self.id_).hand_over(self.options_);
            self.adopt(stand_in = std::move(ended));
            held.unlock();

            const Locked other{to};
            return std::make_shared<Connection>(to, executor, self.options_, successor(to));
        });
    } catch (const Error& error) {
        cause = copy_of(error.failure());
    }

    if (!held) held.lock();
    cause.phase = Phase::accept;
    if (!stand_in) self.handle(cep::QpFailed{cep::RejectReason::no_resources});
    if (stand_in && !has_ended) stand_in->replace_cause(std::move(cause));
    stand_in.reset();
    return request;
}

} // namespace ndcm::ndi::cm
