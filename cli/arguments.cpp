// Reading the command line. commands.cpp says what it may hold.
#include <cli/arguments.hpp>

#include <cep/describe.hpp>
#include <cli/commands.hpp>
#include <cli/output.hpp>
#include <cli/report.hpp>
#include <ndi/error.hpp>

#include <locale>
#include <set>
#include <sstream>

namespace ndcm::cli {
namespace {

/// Both ends of a check are on this machine, and an adapter that is silent costs this in each row.
constexpr std::chrono::seconds check_timeout{10};

/// Adds each flag of `app` and its commands that takes a value.
void add_flags_with_values(const CLI::App& app, std::set<std::string>& names)
{
    for (const CLI::Option* option : app.get_options()) {
        if (option->get_items_expected_min() == 0) continue;
        for (const std::string& name : option->get_lnames()) names.insert("--" + name);
    }
    for (const CLI::App* command : app.get_subcommands({})) add_flags_with_values(*command, names);
}

struct CommandLine {
    std::vector<std::string> words;   // The last first, as CLI11 takes them.
    std::set<std::string> flags;      // In lower case, and without any that is another's value.
    std::vector<std::string> program; // What `run` is to start, which CLI11 must not read.
};

/// CLI11 reads `--flag=` as `--flag`, and takes the next word for its value. So that becomes two
/// words here, of which the second is empty.
CommandLine read_command_line(const CLI::App& app, std::span<char*> argv)
{
    std::set<std::string> with_value;
    add_flags_with_values(app, with_value);
    for (const ndi::Tunable& tunable : ndi::tunables())
        with_value.insert("--" + std::string{tunable.name});

    CommandLine line;
    bool is_value = false;
    bool flags_ended = false;
    const bool is_run = argv.size() > 1 && app.get_subcommand("run")->check_name(argv[1]);
    for (std::size_t i = 1; i < argv.size(); ++i) {
        const std::string word = argv[i];
        if (is_run && i > 1 && !is_value && (word == "--" || !word.starts_with('-'))) {
            const auto rest = argv.subspan(word == "--" ? i + 1 : i);
            line.program.assign(rest.begin(), rest.end());
            break;
        }
        line.words.push_back(word);
        if (std::exchange(is_value, false) || flags_ended) continue;
        flags_ended = word == "--";

        std::string flag = word.substr(0, word.find('='));
        for (char& c : flag) c = std::tolower(c, std::locale::classic());
        line.flags.insert(flag);
        if (!with_value.contains(flag)) continue;
        is_value = word.size() == flag.size();
        if (word.size() == flag.size() + 1) {
            line.words.back().pop_back();
            line.words.emplace_back();
        }
    }
    std::ranges::reverse(line.words);
    return line;
}

bool sets_timeout(const CommandLine& line)
{
    const char* variable = std::getenv("NDCM_TIMEOUT");
    return line.flags.contains("--timeout") || (variable != nullptr && *variable != '\0');
}

} // namespace

ndi::Address parse_device_address(const std::string& text)
{
    const ndi::Address address = ndi::resolve(text).front();
    if (address.port == 0 && !address.ip.is_wildcard()) return address;
    throw ndi::Error{{.code = ndi::Errc::bad_address,
                      .message = cep::quote(cep::bytes_of(text)) +
                                 " cannot be the device's address; give one host, with no port"}};
}

std::variant<Arguments, Status> parse_arguments(std::span<char*> argv)
{
    CLI::App app;
    Arguments args;
    describe_program(app, args, TunablesFor::command_run);
    const CLI::App& completion = *app.get_subcommand("completion");
    CommandLine line = read_command_line(app, argv);
    const auto refuse = [&](const std::string& message, const std::string& help = {}) {
        Report{line.flags.contains("--json"), false}.wrong_usage(message, help);
        return Status::wrong_usage;
    };

    try {
        // The help and the scripts must be printed even if a variable is malformed.
        const bool only_prints = line.flags.contains("--help") || line.flags.contains("-h") ||
                                 (!line.words.empty() && completion.check_name(line.words.back()));
        if (!only_prints) {
            args.options = ndi::Options::from_environment();
            args.faults = ndi::Faults::from_environment();
        }
        app.parse(line.words);
    } catch (const CLI::Success& request) {
        std::ostringstream text;
        app.exit(request, text);
        write_text(Stream::out, text.str());
        return Status::done;
    } catch (const CLI::ParseError& error) {
        const std::vector<std::string> unknown = app.remaining();
        if (app.get_subcommands().empty() && !unknown.empty())
            return refuse("no such command: " + cep::quote(cep::bytes_of(unknown.front())),
                          app.help());
        if (app.got_subcommand("bench") && app.get_subcommand("bench")->get_subcommands().empty())
            return refuse("choose a benchmark: core, connect, latency or bandwidth");
        if (completion.parsed() && completion.get_subcommands().empty())
            return refuse("choose a shell: bash, zsh or fish");
        return refuse(std::string{error.what()} + "; see --help");
    } catch (const ndi::Error& error) {
        return refuse(error.what());
    }
    if (app.get_subcommands().empty()) return refuse("a command is needed", app.help());
    if (completion.parsed()) {
        print_completion(completion);
        return Status::done;
    }
    for (const std::string_view size : qp_sizes) {
        const std::string flag = "--" + std::string{size};
        if (args.depth != 0 && line.flags.contains(flag))
            return refuse("--depth excludes " + flag + "; see --help");
    }
    args.program = line.program;
    if (args.command == Command::run && args.program.empty())
        return refuse("a program is needed, as in: ndcm run -- rping -s");
    if (args.command == Command::check && !sets_timeout(line)) args.options.timeout = check_timeout;
    return args;
}

} // namespace ndcm::cli
