#pragma once

#include <cep/address.hpp>
#include <cep/types.hpp>

#include <cstdio>
#include <memory>
#include <string>

namespace ndcm::ndi::detail {
class Runtime;
} // namespace ndcm::ndi::detail

namespace ndcm::ndi::roce {

/// Writes packets to a pcap file, as they would look between two adapters.
class Capture {
public:
    /// Both throw if the file cannot be written.
    void open(const std::string& path);
    void close();

    [[nodiscard]] bool is_open() const { return file_ != nullptr; }

    /// The file is whole after each packet, whatever becomes of the process.
    void write(cep::Address source, cep::Address destination, cep::Bytes packet,
               std::uint8_t traffic_class);

private:
    void begin();
    void append(cep::Bytes bytes);

    struct Closer {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };

    std::unique_ptr<std::FILE, Closer> file_;
    std::string path_;
    bool begun_ = false;
    int error_ = 0;
};

/// The capture of `runtime`'s roce fabric.
Capture& capture_of(detail::Runtime& runtime);

} // namespace ndcm::ndi::roce
