#include <cli/output.hpp>
#include <cli/session.hpp>
#include <cli/shortage.hpp>

#include <cstdlib>

namespace ndcm::cli {
namespace {

Status run(const Arguments& args)
{
    // Without it, libibverbs frees nothing of a device that has been removed or reset.
    if (args.command != Command::run) setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 0);
    const auto in_session = [&](Status (*command)(Session&)) {
        Session session{args};
        return command(session);
    };
    switch (args.command) {
    case Command::demo: return in_session(run_demo);
    case Command::info: return in_session(run_info);
    case Command::check: return run_check(args);
    case Command::listen: return in_session(run_listen);
    case Command::connect: return in_session(run_connect);
    case Command::ping: return in_session(run_ping);
    case Command::bench: return in_session(run_bench);
    case Command::explain: return run_explain(args);
    case Command::run: return run_program(args);
    }
    return Status::failed;
}

Status parse_and_run(std::span<char*> argv)
{
    bool json = false;
    try {
        const auto parsed = parse_arguments(argv);
        const auto* args = std::get_if<Arguments>(&parsed);
        if (args == nullptr) return std::get<Status>(parsed);
        json = args->json;
        Report{json, false}.prepare_for_fatal_bad_alloc();
        return run(*args);
    } catch (const std::exception& error) {
        // The session has gone by now, so there is memory for the message.
        const ndi::Failure failure = failure_of(error);
        Report{json, false}.error(failure);
        return status_of(failure.code);
    }
}

} // namespace
} // namespace ndcm::cli

int main(int argc, char** argv)
{
    using namespace ndcm::cli;
    prepare_output();
    Status status = parse_and_run({argv, static_cast<std::size_t>(argc)});
    if (const std::error_code error = output_error()) {
        Report{false, false}.error({.message = "cannot write the output: " + error.message()});
        status = std::max(status, Status::failed);
    }
    return static_cast<int>(status);
}
