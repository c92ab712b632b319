// ndi::Timer in virtual time.
#include "two_hosts.hpp"

#include <ndi/timer.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>

namespace ndcm::tests {
namespace {

TEST_CASE_METHOD(TwoHosts, "a timer ends all its waits at its expiry, and later ones at once")
{
    Timer timer{active.executor(), 24h * 365};
    CHECK(timer.expiry() == net.now() + 24h * 365);
    const std::array<Outcome<>, 2> waits;
    timer.async_wait(waits[0]);
    Timer{timer}.async_wait(waits[1]);
    net.run_for(24h * 365 - 1ns);
    CHECK((!waits[0].done() && !waits[1].done()));
    lap();
    for (const Outcome<>& wait : waits) CHECK(await(wait) == error_code{});
    CHECK(await([&](auto done) { timer.async_wait(done); }) == error_code{});
    CHECK(lap() == 1ns);
}

TEST_CASE_METHOD(TwoHosts, "a timer's waits are cancelled by a new expiry, a cancel or its end")
{
    std::optional<Timer> timer{std::in_place, active.executor(), 1s};
    const auto cancelled_by = [&](const std::function<void()>& action) {
        return await([&](auto done) { timer->async_wait(done), action(); }) == aborted;
    };
    CHECK(cancelled_by([&] { timer->expires_after(2s); }));
    CHECK(cancelled_by([&] { timer->expires_at(net.now() + 3s); }));
    CHECK(cancelled_by([&] { timer->cancel(); }));
    CHECK(!cancelled_by([] {}));
    CHECK(lap() == 3s);
    timer->expires_after(1s);
    CHECK(cancelled_by([&] { timer.reset(); }));
}

TEST_CASE_METHOD(TwoHosts, "cancelling one wait of a timer leaves the others")
{
    Timer timer{active.executor(), 1s};
    asio::cancellation_signal signal;
    const std::array<Outcome<>, 2> waits;
    timer.async_wait(asio::bind_cancellation_slot(signal.slot(), waits[0]));
    timer.async_wait(waits[1]);
    signal.emit(asio::cancellation_type::total);
    CHECK(await(waits[0]) == aborted);
    CHECK(lap() == 0s);
    CHECK(await(waits[1]) == error_code{});
    CHECK(lap() == 1s);
}

TEST_CASE_METHOD(TwoHosts, "the longest timer never expires, and the shortest has")
{
    Timer never{active.executor(), cep::Duration::max()};
    Timer past{active.executor(), cep::Duration::min()};
    const Outcome<> waited;
    never.async_wait(waited);
    CHECK(await([&](auto done) { past.async_wait(done); }) == error_code{});
    CHECK(lap() == 0s);
    net.run_for(cep::Duration::max());
    CHECK(!waited.done());
}

} // namespace
} // namespace ndcm::tests
