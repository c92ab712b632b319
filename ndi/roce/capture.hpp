#pragma once

#include <cep/address.hpp>
#include <ndi/os/system.hpp>

namespace ndcm::ndi::roce {

/// Writes packets to a pcap file, as they would look between two adapters.
class Capture {
public:
    /// One that writes nothing.
    Capture() = default;

    /// Throws if the file cannot be written.
    explicit Capture(std::string path);

    /// The file is whole after each packet, whatever becomes of the process.
    void write(std::chrono::microseconds wall_clock, cep::Address source, cep::Address destination,
               cep::Bytes packet, std::uint8_t traffic_class);

    /// Throws if anything could not be written.
    void check_written() const;

private:
    void begin();

    os::AppendFile file_;
    std::string path_;
    bool has_begun_ = false;
    int error_ = 0;
};

} // namespace ndcm::ndi::roce
