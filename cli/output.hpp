// The standard output and the standard error. Nothing else in the program writes to them.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>

namespace ndcm::cli {

enum class Stream : std::uint8_t { out = 1, err = 2 };

/// Makes every failed write an error that we can report: a closed pipe or a file size limit no
/// longer kills the process, and no socket takes the number of a stream that was closed.
void prepare_output();

/// Undoes what prepare_output() did to signals, since a program that replaces us would inherit it.
void restore_signals();

/// Writes all of `text` at once, and allocates nothing unless it calls the handler below. After
/// its first failure the standard output gets nothing more, so what it has holds no gap.
void write_text(Stream stream, std::string_view text);

/// Why the standard output could not be written, if so.
[[nodiscard]] std::error_code output_error();

/// Has `handler` called inside the first write to the standard output that fails. It may be empty.
void on_output_error(std::function<void()> handler);

/// `text` with each byte that is not printable ASCII as \xNN.
[[nodiscard]] std::string printable(std::string_view text);

/// Times are printed in seconds.
[[nodiscard]] constexpr double in_seconds(std::chrono::duration<double> time)
{
    return time.count();
}

} // namespace ndcm::cli
