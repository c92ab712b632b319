#include <ndi/testing/host.hpp>

#include <ndi/base/failure.hpp>
#include <ndi/base/text.hpp>
#include <ndi/testing/detail/world.hpp>

namespace ndcm::ndi::testing {

void detail::HostState::remark(std::string text) const
{
    world.history().add_remark(world.elapsed(), number, std::move(text));
}

void detail::HostState::boot()
{
    ++boots;
    has_power = true;
    process = std::make_shared<Process>(*this, world.new_seed());
    for (const Host::Program& program : programs) spawn(program);
}

void detail::HostState::end_process()
{
    is_paused = false;
    process.reset();
    threads.clear();
    world.reap();
}

void detail::HostState::spawn(const Host::Program& program)
{
    boost::asio::co_spawn(handle.executor(), program, [this](const std::exception_ptr& error) {
        try {
            if (error) std::rethrow_exception(error);
        } catch (const std::exception& thrown) {
            remark("its program throws " + quoted(thrown.what()));
            throw;
        }
    });
}

const std::string& Host::name() const
{
    return state_.name;
}

Address Host::address(std::uint16_t port) const
{
    return state_.config.addresses.front().with_port(port);
}

boost::asio::any_io_executor Host::executor(std::size_t thread)
{
    if (!is_up()) fail(Errc::wrong_state, "{} is down, and has no executor; restart it", name());
    detail::Thread*& found = state_.threads[thread];
    if (found == nullptr) found = &state_.world.add_thread(state_.process);
    return found->executor();
}

void Host::start(Program program)
{
    if (!program) fail(Errc::bad_argument, "the program is empty");
    state_.programs.push_back(std::move(program));
    if (is_up()) state_.spawn(state_.programs.back());
}

void Host::crash()
{
    if (std::exchange(state_.has_power, false)) state_.remark("crashes");
    state_.end_process();
}

void Host::kill()
{
    if (is_up()) state_.remark("is killed");
    state_.end_process();
}

void Host::restart()
{
    kill();
    state_.remark("restarts");
    state_.boot();
}

void Host::pause()
{
    if (is_up() && !std::exchange(state_.is_paused, true)) state_.remark("pauses");
}

void Host::resume()
{
    if (std::exchange(state_.is_paused, false)) state_.remark("resumes");
}

bool Host::is_up() const
{
    return state_.process != nullptr;
}

} // namespace ndcm::ndi::testing
