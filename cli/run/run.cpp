// ndcm run
#include <cli/output.hpp>
#include <cli/run/program.hpp>
#include <cli/session.hpp>
#include <cli/shortage.hpp>
#include <ndi/adapter.hpp>

#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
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

/// A name is looked up once, so that every process has the same address.
std::string checked_address(const std::string& text)
{
    const ndi::Address address = parse_device_address(text);
    boost::asio::io_context context;
    std::ignore = ndi::Adapter{context.get_executor(), address, ndi::Fabric::roce};
    return address.host();
}

/// The path stays right if the program changes its folder.
std::string checked_capture(const std::string& file)
{
    const fs::path path = fs::absolute(file);
    const auto error_of_writing = [](const fs::path& written) {
        return faccessat(AT_FDCWD, written.c_str(), W_OK, AT_EACCESS) == 0 ? 0 : errno;
    };
    int error = error_of_writing(path);
    if (error == ENOENT) error = error_of_writing(path.parent_path());
    if (std::error_code unused; fs::is_directory(path, unused)) error = EISDIR;
    if (error != 0) throw ndi::Error{cannot(fmt::format("write the capture \"{}\"", file), error)};
    return path;
}

} // namespace

Status run_program(const Arguments& args)
try {
    const std::string library = find_library();
    const std::string program = find_program(args.program.front());
    check_preloadable(program, library);

    for (const auto& [name, value] : args.variables) set_variable(name, value);
    if (const std::string address = variable("NDCM_ADDRESS"); !address.empty())
        set_variable("NDCM_ADDRESS", checked_address(address));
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
    throw CannotRun{program, error == ENOENT ? "its interpreter is missing" : std::strerror(error)};
} catch (const CannotRun& error) {
    Report{args.json, false}.error(failure_of(error));
    return error.status;
}

} // namespace ndcm::cli
