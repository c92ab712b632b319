// The real system's clock, descriptors, files and background threads.
#pragma once

#include <cep/types.hpp>

#include <array>
#include <functional>
#include <string>
#include <utility>

namespace ndcm::ndi::os {

/// The steady clock. Code that a simulation may run asks its Poller instead.
cep::Time now();

/// Owns a file descriptor.
class Descriptor {
public:
    explicit Descriptor(int fd = -1) : fd_{fd} {}
    Descriptor(Descriptor&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
    ~Descriptor();

    Descriptor& operator=(Descriptor other) noexcept
    {
        std::swap(fd_, other.fd_);
        return *this;
    }

    [[nodiscard]] int get() const { return fd_; }

private:
    int fd_;
};

/// A file or a pipe that is written at its end, without a buffer. The calls return an errno.
class AppendFile {
public:
    /// Gives EBUSY if it is a regular file that another process has open in this way.
    int open(const std::string& path);
    [[nodiscard]] bool is_empty() const;
    [[nodiscard]] int truncate() const;
    [[nodiscard]] int write(cep::Bytes bytes) const;

private:
    Descriptor fd_;
};

/// As run_in_background().
void add_job(std::function<void()> job);

/// Runs `job`, which must not throw, on one of at most 16 threads, which exist only while there is
/// work. With no thread or no memory to be had, it runs at once: blocking beats never finishing.
///
/// A name lookup cannot be interrupted, so neither a close nor exit() waits for a job. dlclose()
/// does, as the code must stay mapped. The child of a fork() starts with no jobs.
void run_in_background(auto job)
try {
    add_job(std::move(job));
} catch (const std::bad_alloc&) {
    job(); // NOLINT(bugprone-use-after-move): std::function allocates before it moves.
}

/// Makes dlclose() leave the library that holds this code loaded. It is for a name lookup that has
/// lost its context: dlclose() would wait for it under the loader's lock, which it may need.
void stay_loaded() noexcept;

} // namespace ndcm::ndi::os
