#include <cli/output.hpp>
#include <cli/session.hpp>
#include <cli/shortage.hpp>

namespace ndcm::cli {
namespace {

Status run(const Arguments& args)
{
    Session session{args};
    switch (args.command) {
    case Command::demo: return run_demo(session);
    case Command::info: return run_info(session);
    case Command::listen: return run_listen(session);
    case Command::connect: return run_connect(session);
    case Command::ping: return run_ping(session);
    case Command::bench: return run_bench(session);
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
