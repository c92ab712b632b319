#include <cli/check/trial.hpp>

#include <boost/asio/executor_work_guard.hpp>

#include <cstring>

namespace ndcm::cli::check {

Trial::Trial(boost::asio::io_context& context, const ndi::Adapter& adapter, ndi::Options options)
    : context_{context}, adapter_{adapter}, info_{adapter.info()}, options_{options}
{
    options_.fabric = info_.fabric;
    // The rows count on the default sizes, whatever the NDCM_* variables say.
    options_.send_depth = options_.receive_depth = ndi::default_queue_depth;
    options_.max_buffers = ndi::default_max_buffers;
    options_.max_inline = ndi::default_max_inline;
}

cep::Depths Trial::max_depths() const
{
    return {std::min(info_.max_depths.init_depth, options_.max_depths.init_depth),
            std::min(info_.max_depths.resp_res, options_.max_depths.resp_res)};
}

bool Trial::has_reads() const
{
    return max_depths().init_depth != 0 && max_depths().resp_res != 0;
}

ndi::Listener Trial::listener() const
{
    return {adapter_.get_executor(), info_.address, options_};
}

ndi::Connector Trial::connector() const
{
    ndi::Connector made{adapter_.get_executor(), options_};
    made.bind(info_.address);
    return made;
}

void Trial::wait_until(const std::function<bool()>& is_done, std::string_view what)
{
    const auto start = std::chrono::steady_clock::now();
    // A little longer than ndi's own deadlines, whose messages say more.
    const cep::Duration limit = options_.timeout + options_.timeout / 10;
    context_.restart();
    const auto work = boost::asio::make_work_guard(context_);
    while (!is_done()) {
        if (limit == cep::Duration{}) {
            context_.run_one();
        } else if (context_.run_one_until(start + limit) == 0) {
            context_.poll();
            if (is_done()) return;
            fail("timed out after {:g} s waiting for {}",
                 std::chrono::duration<double>{options_.timeout}.count(), what);
        }
    }
}

ndi::error_code Trial::wait(const Operation& operation, std::string_view what)
{
    wait_until([&] { return operation.is_done(); }, what);
    return operation.error();
}

ndi::Connector Trial::take_request(ndi::Listener& listener, const ndi::Connector& initiator,
                                   const Operation& connect)
{
    const Operation get;
    const auto request = std::make_shared<ndi::Connector>();
    listener.async_get_request(
        [request, done = get.handler()](ndi::error_code error, ndi::Connector connector) {
            *request = std::move(connector);
            done(error);
        });
    wait_until([&] { return get.is_done() || connect.is_done(); }, "the request");
    if (connect.error()) throw ndi::Error{initiator.failure()};
    if (const ndi::error_code error = wait(get, "the request"))
        fail("the listener failed: {}", error.message());
    return std::move(*request);
}

void with_variant(std::string_view variant, const std::function<void()>& body)
{
    try {
        body();
    } catch (const ndi::Error& error) {
        fail("{}: {}", variant, error.what());
    }
}

std::vector<std::byte> pattern(std::size_t size)
{
    // The period is a prime, so a byte that is a packet or a page out of place differs.
    constexpr std::size_t period = 251;
    static std::size_t calls = 0;
    std::size_t next = ++calls * 37;
    std::vector<std::byte> bytes(size);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(1 + next++ % period);
    return bytes;
}

void expect_bytes(cep::Bytes found, cep::Bytes expected, std::string_view what)
{
    if (found.size() < expected.size())
        fail("{} has {} bytes instead of {}", what, found.size(), expected.size());
    std::vector<std::byte> padded(found.size());
    std::ranges::copy(expected, padded.begin());
    if (found.empty() || std::memcmp(found.data(), padded.data(), found.size()) == 0) return;

    const auto [wrong, right] = std::ranges::mismatch(found, padded);
    fail("{} has wrong bytes: {:#04x} instead of {:#04x} at offset {}", what,
         std::to_integer<int>(*wrong), std::to_integer<int>(*right), wrong - found.begin());
}

ndi::MutableBuffer Memory::fill(std::size_t size)
{
    const ndi::MutableBuffer filled = part(0, size);
    std::ranges::copy(pattern(size), filled.bytes.begin());
    return filled;
}

} // namespace ndcm::cli::check
