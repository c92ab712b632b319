// ndcm run
#include <cli/output.hpp>
#include <cli/run/program.hpp>
#include <cli/session.hpp>
#include <cli/shortage.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

namespace ndcm::cli {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name)
{
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

void set_variable(const std::string& name, const std::string& value)
{
    if (setenv(name.c_str(), value.c_str(), 1) != 0) throw std::bad_alloc{};
}

/// For the lists that colons divide.
std::string joined(const std::string& first, const std::string& second)
{
    return first.empty() || second.empty() ? first + second : first + ':' + second;
}

/// It lies beside us in the build tree, and at a fixed path from us in a prefix.
std::string find_library()
{
    const fs::path ours = fs::read_symlink("/proc/self/exe").parent_path();
    const fs::path installed = (ours / NDCM_VERBS_FOLDER).lexically_normal();
    for (const fs::path& folder : {ours, installed}) {
        std::string library = folder / "libndcm_verbs.so";
        if (!fs::exists(library)) continue;
        if (library.find_first_of(" :") == std::string::npos) return library;
        throw std::runtime_error{
            fmt::format("cannot preload \"{}\": LD_PRELOAD cannot hold a path with a space or a "
                        "colon; move ndcm to a folder that has none",
                        library)};
    }
    throw std::runtime_error{
        fmt::format("libndcm_verbs.so is neither in {} nor in {}; it is built and installed "
                    "with NDCM_WITH_RDMACM=ON",
                    ours.string(), installed.string())};
}

// The library reads its settings inside a call that can give only an errno, so we try them first.

void check_device_address(const std::string& text)
{
    const ndi::Address address = parse_device_address(text);
    const sockaddr_storage storage = address.to_sockaddr();
    const int probe = socket(storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool is_bound =
        probe >= 0 && bind(probe, reinterpret_cast<const sockaddr*>(&storage), sizeof storage) == 0;
    const int error = errno;
    if (probe >= 0) close(probe);
    if (is_bound) return;
    if (error == EADDRNOTAVAIL)
        throw std::runtime_error{address.host() + " is not an address of this machine"};
    throw ndi::Error{cannot("use the address " + address.host(), error)};
}

/// The path stays right if the program changes its folder.
std::string checked_capture(const std::string& file)
{
    const fs::path path = fs::absolute(file);
    const fs::path written = fs::exists(path) ? path : path.parent_path();
    int error = faccessat(AT_FDCWD, written.c_str(), W_OK, AT_EACCESS) == 0 ? 0 : errno;
    if (fs::is_directory(path)) error = EISDIR;
    if (error != 0) throw ndi::Error{cannot(fmt::format("write the capture \"{}\"", file), error)};
    return path;
}

} // namespace

Status run_program(const Arguments& args)
{
    const std::string library = find_library();
    const std::string program = find_program(args.program.front());
    check_preloadable(program, library);

    for (const auto& [name, value] : args.variables) set_variable(name, value);
    if (const std::string address = variable("NDCM_ADDRESS"); !address.empty())
        check_device_address(address);
    if (const std::string file = variable("NDCM_PCAP"); !file.empty())
        set_variable("NDCM_PCAP", checked_capture(file));

    // Ours comes last, so that a library of the user's can wrap its calls.
    set_variable("LD_PRELOAD", joined(variable("LD_PRELOAD"), library));
    // AddressSanitizer otherwise stops a program in which it is not the first library.
    set_variable("ASAN_OPTIONS", joined("verify_asan_link_order=0", variable("ASAN_OPTIONS")));

    std::vector<std::string> words = args.program;
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);

    restore_signals();
    execvp(program.c_str(), argv.data());
    const int error = errno;
    prepare_output();
    if (error == ENOENT)
        throw std::runtime_error{
            fmt::format("cannot run \"{}\": its interpreter is missing", program)};
    throw ndi::Error{cannot(fmt::format("run \"{}\"", program), error)};
}

} // namespace ndcm::cli
