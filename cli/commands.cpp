#include <cli/commands.hpp>

#include <cep/version.hpp>
#include <cli/completion/syntax.hpp>
#include <cli/hex.hpp>
#include <cli/output.hpp>
#include <ndi/error.hpp>
#include <ndi/units.hpp>

#include <locale>
#include <sstream>

namespace ndcm::cli {
namespace {

constexpr std::uint64_t most_connections = std::uint64_t{1} << 53U; // What JSON can count.
constexpr std::uint64_t most_at_once = 1'000'000;

struct Shell {
    const char* name;
    std::string (*script)(const CommandSyntax& program);
};
constexpr auto shells = std::to_array<Shell>(
    {{"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}});

/// Adds a flag whose value `take` reads, with ndi's own parsers and their messages.
CLI::Option* add_value(CLI::App& app, const std::string& flag, std::string_view value,
                       std::string_view help, const std::function<void(const std::string&)>& take)
{
    const auto read = [flag, take](const std::string& text) {
        try {
            take(text);
        } catch (const ndi::Error& error) {
            throw CLI::ValidationError{flag, error.what()};
        }
    };
    return app.add_option_function<std::string>(flag, read, std::string{help})
        ->type_name(std::string{value});
}

/// Any depth is accepted, since the negotiation lowers it.
std::uint32_t parse_depth(const std::string& text)
{
    return static_cast<std::uint32_t>(ndi::parse_number(text, 0, UINT32_MAX));
}

/// Keeps the value of --rnr-retry as that of NDCM_RNR_RETRY.
void pass_on(Arguments& args, std::string_view flag, const std::string& value)
{
    std::string name = "NDCM_";
    for (const char c : flag) name += c == '-' ? '_' : std::toupper(c, std::locale::classic());
    args.variables[name] = value;
}

/// The others are chosen by the program that `run` starts, or are options of ndi's Connector.
constexpr auto tunables_of_run =
    std::to_array<std::string_view>({"max-init-depth", "max-resp-res", "cm-timeout", "cm-retries",
                                     "ack-timeout", "rnr-timer", "mtu", "tos", "busy-poll"});

bool takes_tunable(std::string_view command, std::string_view name)
{
    if (command == "info") return name == "fabric" || name == "tos" || name == "mtu";
    if (command == "check") return std::ranges::count(qp_sizes, name) == 0; // Each row has its own.
    return command != "run" || std::ranges::count(tunables_of_run, name) != 0;
}

std::string_view help_for(std::string_view command, const ndi::Tunable& tunable)
{
    if (command == "check" && tunable.name == "timeout")
        return "Deadline of each wait in a row; 0 for none (10)";
    if (command == "run" && tunable.name == "ack-timeout")
        return "The least that a QP waits for an acknowledgement, whatever the program sets";
    if (command == "run" && tunable.name == "rnr-timer")
        return "How long librdmacm has the peer wait when it finds no receive (655ms)";
    return tunable.help;
}

void add_tunables(CLI::App& app, Arguments& args, TunablesFor scope)
{
    const auto add = [&app, &args] {
        for (const ndi::Tunable& tunable : ndi::tunables()) {
            if (!takes_tunable(app.get_name(), tunable.name)) continue;
            add_value(app, "--" + std::string{tunable.name}, tunable.value,
                      help_for(app.get_name(), tunable),
                      [&args, &tunable](const std::string& text) {
                          tunable.set(args.options, text);
                          pass_on(args, tunable.name, text);
                      })
                ->group("Tunables (also variables: --cm-timeout is NDCM_CM_TIMEOUT)");
        }
    };
    if (scope == TunablesFor::every_command) return add();
    app.preparse_callback([add](std::size_t) { add(); });
}

CLI::App& add_command(CLI::App& app, Arguments& args, Command command, const std::string& name,
                      const std::string& help)
{
    CLI::App& sub = *app.add_subcommand(name, help);
    sub.parse_complete_callback([&args, command] { args.command = command; });
    sub.add_flag("--json", args.json, "Print one JSON object a line");
    return sub;
}

void add_faults(CLI::App& app, Arguments& args)
{
    add_value(app, "--faults", "LIST",
              "roce: inject these, as in loss=1%,delay=5ms,partition=2s+1s (NDCM_FAULTS)",
              [&](const std::string& text) {
                  args.faults = ndi::Faults::parse(text);
                  pass_on(args, "faults", text);
              })
        ->delimiter(',')
        ->join();
}

void add_observers(CLI::App& app, Arguments& args)
{
    app.add_flag("--trace", args.trace, "Draw the ladder of messages and QP transitions");
    add_value(app, "--pcap", "FILE", "roce: write the packets to a file for Wireshark",
              [&](const std::string& text) { args.pcap = text; });
    app.add_flag("--counters", args.counters,
                 "End with the retries, duplicates, drops and rejects");
    add_faults(app, args);
}

void add_address(CLI::App& app, Arguments& args)
{
    app.add_option("ADDRESS", args.address, "Such as host:7471, 192.0.2.1:7471 or [::1]:7471")
        ->required()
        ->type_name("");
}

void add_handshake(CLI::App& app, Arguments& args)
{
    add_address(app, args);
    add_value(app, "--init-depth", "N", "Reads and atomics that we want in flight (the most)",
              [&](const std::string& text) { args.depths.init_depth = parse_depth(text); });
    add_value(app, "--resp-res", "N", "Reads and atomics that we offer to serve (the most)",
              [&](const std::string& text) { args.depths.resp_res = parse_depth(text); });
    app.add_option("--pdata", args.pdata, "Private data for the peer");
    add_value(app, "--pdata-hex", "HEX", "Or else, its bytes in hex, as in 0x00ff or 00:FF",
              [&](const std::string& text) { args.pdata = parse_hex(text); })
        ->excludes("--pdata");
    app.add_flag("--quiet", args.quiet, "Leave out the lines for each connection");
}

CLI::Option* add_source(CLI::App& app, Arguments& args, const std::string& help)
{
    return app.add_option("--source", args.source, help)->type_name("ADDR");
}

void add_count(CLI::App& app, Arguments& args, std::string_view help)
{
    add_value(app, "--count", "N", help, [&](const std::string& text) {
        args.count = ndi::parse_number(text, 1, most_connections);
    });
}

void add_parallel(CLI::App& app, Arguments& args)
{
    add_value(
        app, "--parallel", "N", "How many of them at a time (1)",
        [&](const std::string& text) { args.parallel = ndi::parse_number(text, 1, most_at_once); });
}

void add_size(CLI::App& app, Arguments& args, std::string_view help)
{
    add_value(app, "--size", "BYTES", help, [&](const std::string& text) {
        args.size = ndi::parse_number(std::to_string(ndi::parse_size(text)), 1, largest_transfer);
    });
}

void describe_benches(CLI::App& app, Arguments& args, TunablesFor scope)
{
    CLI::App& benches =
        *app.add_subcommand("bench", "Measure the core, connects, latency or bandwidth");
    benches.require_subcommand(1);
    const auto add = [&](Bench bench, const std::string& name, const std::string& help) -> auto& {
        CLI::App& sub = add_command(benches, args, Command::bench, name, help);
        sub.final_callback([&args, bench] {
            args.bench = bench;
            args.quiet = true;
        });
        add_value(sub, "--seconds", "SECONDS", "How long to run (2)",
                  [&](const std::string& text) { args.duration = ndi::parse_duration(text); });
        add_count(sub, args, "Or else, how many operations to make");
        sub.get_option("--count")->excludes("--seconds");
        if (bench == Bench::core) return sub;

        CLI::Option* address =
            sub.add_option("ADDRESS", args.address,
                           "The server, as host:7471 (a process of our own, on this machine)");
        sub.add_flag("--listen", args.listen, "Be the server, for every benchmark")
            ->needs(address->type_name(""))
            ->excludes("--count", "--seconds");
        add_size(sub, args,
                 "Of a message (64) or a transfer (1MiB); with --listen, the most (64MiB)");
        add_observers(sub, args);
        add_tunables(sub, args, scope);
        return sub;
    };
    const auto add_open = [&](CLI::App& sub, std::string_view help) {
        return add_value(sub, "--open", "N", help, [&](const std::string& text) {
            args.open = ndi::parse_number(text, 1, most_at_once);
        });
    };

    add_open(add(Bench::core, "core", "ns for a cycle from REQ to DREP, both sides, in memory"),
             "Keep this many connections open, and replace them at random");
    CLI::App& connect = add(Bench::connect, "connect", "Cycles of connect and disconnect a second");
    add_parallel(connect, args);
    add_value(connect, "--depth", "N", "Give each QP room for this many requests each way (120)",
              [&](const std::string& text) {
                  args.depth =
                      static_cast<std::uint32_t>(ndi::parse_number(text, 1, deepest_bench_qp));
              });
    add_open(connect, "Instead make this many, measure their memory, and then end them")
        ->excludes("--count", "--seconds");
    add(Bench::latency, "latency", "us for a send, one way");
    add(Bench::bandwidth, "bandwidth", "GB/s of RDMA writes")
        .add_flag("--read", args.read, "Of reads instead");
}

void describe_explain(CLI::App& app, Arguments& args)
{
    CLI::App& explain = add_command(app, args, Command::explain, "explain",
                                    "Say what became of each connection in a capture, and why");
    explain.add_option("FILE", args.file, "In pcap or pcapng, or - for the standard input")
        ->required()
        ->type_name("");
    explain
        .add_option("--address", args.address, "Only the connections of this host, or host:port")
        ->type_name("ADDR");
    add_value(explain, "--port", "PORT", "Only those with this port, whose UDP is taken for RoCE",
              [&](const std::string& text) {
                  args.port = static_cast<std::uint16_t>(ndi::parse_number(text, 1, UINT16_MAX));
              });
    explain.add_flag("--quiet", args.quiet,
                     "Leave out the ladders, and the connections that are ok");
}

void describe_run(CLI::App& app, Arguments& args, TunablesFor scope)
{
    CLI::App& run = add_command(app, args, Command::run, "run",
                                "Run a librdmacm or libibverbs program on RoCEv2 in user space");
    // For the help and the completion. read_command_line() takes the words.
    run.add_option("PROGRAM", "The program and its arguments, after --")->type_name("");
    run.get_option("--json")->description("Print our own errors as JSON");
    run.add_flag_callback(
        "--trace", [&] { pass_on(args, "trace", "1"); },
        "Draw the ladder of messages and QP transitions (NDCM_TRACE)");
    add_value(run, "--pcap", "FILE", "Write the packets to a file for Wireshark (NDCM_PCAP)",
              [&](const std::string& text) {
                  if (text.empty()) throw CLI::ValidationError{"--pcap", "it needs a file's name"};
                  pass_on(args, "pcap", text);
              });
    add_faults(run, args);
    add_value(run, "--address", "ADDR",
              "The device's IP address, for GID 0 (127.0.0.1; NDCM_ADDRESS)",
              [&](const std::string& text) {
                  pass_on(args, "address", parse_device_address(text).host());
              });
    run.add_flag_callback(
        "--require-grh", [&] { pass_on(args, "require-grh", "1"); },
        "Refuse an address vector with no GRH, as Linux does (NDCM_REQUIRE_GRH)");
    run.add_flag_callback(
        "--standard-port", [&] { pass_on(args, "standard-port", "1"); },
        "Send to other hosts' QPs on port 4791, as adapters need (NDCM_STANDARD_PORT)");
    add_tunables(run, args, scope);
}

void describe_commands(CLI::App& app, Arguments& args, TunablesFor scope)
{
    CLI::App& demo = add_command(app, args, Command::demo, "demo",
                                 "Make a connection with both ends in this process, and draw it");
    add_observers(demo, args);
    add_tunables(demo, args, scope);

    CLI::App& info = add_command(app, args, Command::info, "info",
                                 "Show the adapters and their limits, or the path to a peer");
    info.add_option("PEER", args.address, "A host name or an address")->type_name("");
    add_source(info, args, "Show the adapter of this address, or the path from it");
    add_tunables(info, args, scope);

    CLI::App& check = add_command(app, args, Command::check, "check",
                                  "Try what each adapter claims, and say what holds");
    check
        .add_option("ADDRESS", args.address,
                    "Of one adapter on this machine, or an RDMA device's name (all adapters)")
        ->type_name("");
    add_faults(check, args);
    add_tunables(check, args, scope);

    CLI::App& listen = add_command(app, args, Command::listen, "listen", "Accept connections");
    add_handshake(listen, args);
    add_count(listen, args, "End when this many have ended or been rejected (never)");
    listen.add_flag("--reject", args.reject, "Reject every request, with the private data");
    add_value(listen, "--accept-delay", "SECONDS", "Wait before each answer (0)",
              [&](const std::string& text) { args.accept_delay = ndi::parse_duration(text); });
    add_observers(listen, args);
    add_tunables(listen, args, scope);

    CLI::App& connect =
        add_command(app, args, Command::connect, "connect", "Connect, hold, and disconnect");
    add_handshake(connect, args);
    add_count(connect, args, "How many connections to make (1)");
    add_parallel(connect, args);
    add_value(connect, "--hold", "SECONDS", "Stay connected this long, unless the peer goes (0)",
              [&](const std::string& text) { args.hold = ndi::parse_duration(text); });
    add_source(connect, args, "Connect from this address");
    add_observers(connect, args);
    add_tunables(connect, args, scope);

    CLI::App& ping = add_command(app, args, Command::ping, "ping",
                                 "Move and check data as rping does; the port defaults to 7174");
    add_address(ping, args);
    ping.add_flag("--listen", args.listen, "Answer pings");
    add_source(ping, args, "Connect from this address")->excludes("--listen");
    add_count(ping, args,
              "How many pings (10); with --listen, end after answering as many (never)");
    add_size(ping, args, "Of each ping (64); with --listen, the most to take (64MiB)");
    ping.add_flag("--quiet", args.quiet, "Leave out the lines for each connection");
    add_observers(ping, args);
    add_tunables(ping, args, scope);

    describe_benches(app, args, scope);
    describe_explain(app, args);
    describe_run(app, args, scope);

    CLI::App& completion = *app.add_subcommand("completion", "Print a shell's completion script");
    completion.require_subcommand(1);
    for (const Shell& shell : shells)
        completion.add_subcommand(shell.name, std::string{"The script for "} + shell.name);
}

/// A value that --help shows as a|b is one of those words, and one that it shows as FILE is a path.
FlagSyntax syntax_of(const CLI::Option& option, const std::string& name)
{
    FlagSyntax flag{.name = name, .help = option.get_description()};
    if (option.get_items_expected_min() == 0) return flag;
    flag.value = option.get_type_name();
    flag.takes_file = flag.value == "FILE";
    if (flag.value.find('|') == std::string::npos) return flag;
    std::istringstream choices{flag.value};
    for (std::string choice; std::getline(choices, choice, '|');) {
        // Capitals, as in N|off, stand for a value that cannot be listed.
        if (std::ranges::none_of(choice, [](char c) { return c >= 'A' && c <= 'Z'; }))
            flag.choices.push_back(choice);
    }
    return flag;
}

CommandSyntax syntax_of(const CLI::App& app, const std::string& path)
{
    CommandSyntax command{.name = app.get_name(), .path = path, .help = app.get_description()};
    for (const CLI::Option* option : app.get_options()) {
        if (option->get_positional()) command.operand = option->get_name();
        command.takes_file = command.operand == "FILE";
        command.takes_program = command.operand == "PROGRAM";
        for (const std::string& name : option->get_snames())
            command.flags.push_back(syntax_of(*option, '-' + name));
        for (const std::string& name : option->get_lnames())
            command.flags.push_back(syntax_of(*option, "--" + name));
    }
    for (const CLI::App* below : app.get_subcommands({}))
        command.commands.push_back(syntax_of(*below, path + ' ' + below->get_name()));
    return command;
}

} // namespace

void describe_program(CLI::App& app, Arguments& args, TunablesFor scope)
{
    app.name("ndcm");
    app.description("An RDMA connection manager in the NetworkDirect style.");
    app.ignore_case();
    app.option_defaults()->ignore_case()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app.require_subcommand(0, 1);
    app.set_version_flag("--version", "ndcm " NDCM_VERSION_STRING);
    app.get_formatter()->column_width(32);
    describe_commands(app, args, scope);
}

void print_completion(const CLI::App& completion)
{
    CLI::App app;
    Arguments unused;
    describe_program(app, unused, TunablesFor::every_command);
    for (const Shell& shell : shells) {
        if (completion.got_subcommand(shell.name))
            write_text(Stream::out, shell.script(syntax_of(app, app.get_name())));
    }
}

} // namespace ndcm::cli
