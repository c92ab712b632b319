#include <ndi/os/system.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace ndcm::ndi::os {

cep::Time now()
{
    return std::chrono::steady_clock::now();
}

Descriptor::~Descriptor()
{
    if (fd_ >= 0) ::close(fd_);
}

int AppendFile::open(const std::string& path)
{
    fd_ = Descriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
    struct stat file{};
    if (fd_.get() < 0 || fstat(fd_.get(), &file) != 0) return errno;
    if (!S_ISREG(file.st_mode)) return 0;
    // A forked child does not inherit this kind of lock. A file system may have no locks.
    const bool is_locked =
        lockf(fd_.get(), F_TLOCK, 0) != 0 && (errno == EAGAIN || errno == EACCES);
    return is_locked ? EBUSY : 0;
}

bool AppendFile::is_empty() const
{
    struct stat file{};
    return fstat(fd_.get(), &file) != 0 || file.st_size == 0;
}

int AppendFile::truncate() const
{
    return ftruncate(fd_.get(), 0) == 0 || errno == EINVAL ? 0 : errno; // A pipe gives EINVAL.
}

int AppendFile::write(cep::Bytes bytes) const
{
    while (!bytes.empty()) {
        const ssize_t count = ::write(fd_.get(), bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) return errno;
        if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return 0;
}

} // namespace ndcm::ndi::os
