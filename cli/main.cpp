#include <cli/session.hpp>

namespace ndcm::cli {
namespace {

Status run(const Arguments& args)
{
    const Report report{args.json, args.quiet};
    try {
        Session session{args};
        switch (args.command) {
        case Command::demo: return run_demo(session);
        case Command::info: return run_info(session);
        case Command::listen: return run_listen(session);
        case Command::connect: return run_connect(session);
        case Command::ping: return run_ping(session);
        case Command::bench: return run_bench(session);
        }
    } catch (const ndi::Error& error) {
        report.error(error.failure());
        return status_of(error.code());
    } catch (const std::exception& error) {
        report.error({.message = error.what()});
    }
    return Status::failed;
}

} // namespace
} // namespace ndcm::cli

int main(int argc, char** argv)
{
    using namespace ndcm::cli;
    const auto parsed = parse_arguments({argv, static_cast<std::size_t>(argc)});
    if (const auto* args = std::get_if<Arguments>(&parsed)) return static_cast<int>(run(*args));
    return static_cast<int>(*std::get_if<Status>(&parsed));
}
