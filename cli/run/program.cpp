#include <cli/run/program.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

namespace ndcm::cli {
namespace {

using ElfHeader = ElfW(Ehdr);
using Segment = ElfW(Phdr);

/// 0, or why execve() would refuse it.
int error_of_running(const std::string& path)
{
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return errno;
    if (S_ISDIR(status.st_mode)) return EISDIR;
    if (!S_ISREG(status.st_mode)) return EACCES;
    return faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

template <typename Record>
bool read_record(std::ifstream& file, std::size_t offset, Record& record)
{
    file.seekg(static_cast<std::streamoff>(offset));
    return static_cast<bool>(file.read(reinterpret_cast<char*>(&record), sizeof record));
}

bool read_elf_header(std::ifstream& file, ElfHeader& header)
{
    return read_record(file, 0, header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
}

bool is_static(std::ifstream& file, const ElfHeader& header)
{
    for (std::size_t i = 0; i < header.e_phnum; ++i) {
        Segment segment{};
        // The kernel says what is wrong with a file that is cut short.
        if (!read_record(file, header.e_phoff + i * sizeof segment, segment)) return false;
        if (segment.p_type == PT_INTERP) return false;
    }
    return true;
}

/// What would give the program privileges that we lack, or nothing.
std::string_view privilege_of(const std::string& program)
{
    struct stat status{};
    if (stat(program.c_str(), &status) != 0) return {};
    if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) return "is set-uid";
    if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) return "is set-gid";
    if (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0)
        return "has file capabilities";
    return {};
}

} // namespace

CannotRun::CannotRun(const std::string& program, std::string_view why, Status its_status)
    : std::runtime_error{fmt::format("cannot run \"{}\": {}", program, why)}, status{its_status}
{}

std::string find_program(const std::string& name)
{
    if (name.find('/') != std::string::npos) {
        const int error = error_of_running(name);
        if (error == 0) return name;
        throw CannotRun{name, std::strerror(error),
                        error == ENOENT ? Status::not_found : Status::cannot_run};
    }
    const char* path = std::getenv("PATH");
    std::istringstream folders{std::string{path != nullptr ? path : "/bin:/usr/bin"} + ':'};
    std::string not_executable;
    for (std::string folder; std::getline(folders, folder, ':');) {
        std::string candidate = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
        const int error = error_of_running(candidate);
        if (error == 0) return candidate;
        if (error == EACCES && access(candidate.c_str(), F_OK) == 0) not_executable = candidate;
    }
    if (!not_executable.empty()) throw CannotRun{name, not_executable + " is not executable"};
    throw CannotRun{name, "it is not on the PATH", Status::not_found};
}

void check_preloadable(const std::string& program, const std::string& library)
{
    std::ifstream file{program, std::ios::binary};
    ElfHeader header{};
    const bool is_elf = read_elf_header(file, header);
    if (file.is_open() && !is_elf) return; // A script, whose mode gives it no privilege.

    if (const std::string_view privilege = privilege_of(program); !privilege.empty()) {
        throw CannotRun{program, fmt::format("it {}, so the dynamic linker ignores LD_PRELOAD; "
                                             "run a plain copy of it",
                                             privilege)};
    }
    if (!is_elf) return;

    std::ifstream library_file{library, std::ios::binary};
    ElfHeader ours{};
    if (!read_elf_header(library_file, ours))
        throw CannotRun{program, library + " cannot be read as a shared library"};
    if (header.e_ident[EI_CLASS] != ours.e_ident[EI_CLASS] || header.e_machine != ours.e_machine)
        throw CannotRun{program, "it is built for another architecture than ndcm"};
    if (is_static(file, header)) {
        throw CannotRun{program, "it is linked statically, so no library can be preloaded; if only "
                                 "its children use RDMA, put `env` before it"};
    }
}

} // namespace ndcm::cli
