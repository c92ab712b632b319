#include <ndi/os/system.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/os/mutex.hpp>

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ndcm::ndi::os {

cep::Time now()
{
    return std::chrono::steady_clock::now();
}

std::chrono::microseconds wall_clock()
{
    return std::chrono::floor<std::chrono::microseconds>(
        std::chrono::system_clock::now().time_since_epoch());
}

std::uint64_t Random::operator()()
{
    if (left_ == 0 || forks_ != fork_count()) {
        // Up to 256 bytes come whole and uninterrupted.
        if (getrandom(batch_.data(), sizeof batch_, 0) < 0) fail_with_errno("get random bytes");
        left_ = batch_.size();
        forks_ = fork_count();
    }
    return batch_[--left_];
}

Descriptor::~Descriptor()
{
    if (fd_ >= 0) ::close(fd_);
}

int AppendFile::open(const std::string& path)
{
    fd_ = Descriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
    return fd_.get() < 0 ? errno : 0;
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
