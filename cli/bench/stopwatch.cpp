#include <cli/bench/stopwatch.hpp>

#include <cli/output.hpp>

#include <cmath>

namespace ndcm::cli {

Stopwatch::Stopwatch(const Arguments& args, const Report& report)
    : args_{args}, report_{report}, start_{Clock::now()}
{}

bool Stopwatch::may_begin(std::uint64_t count)
{
    if (args_.count ? begun_ >= *args_.count : done_ != 0 && last_ - start_ >= args_.duration)
        return false;
    begun_ += count;
    return true;
}

void Stopwatch::record(cep::Time start, std::uint64_t count)
{
    last_ = Clock::now();
    const double each_ns = 1e9 * in_seconds(last_ - start) / static_cast<double>(count);
    const auto bin =
        static_cast<std::size_t>(bins_per_doubling * std::log2(std::max(each_ns, 1.0)));
    bins_[std::min(bin, bins_.size() - 1)] += count;
    done_ += count;

    if (last_ < next_progress_) return;
    next_progress_ = last_ + std::chrono::seconds{1};
    report_.progress(done_, in_seconds(last_ - start_));
}

double Stopwatch::percentile_us(double part) const
{
    std::size_t bin = 0;
    for (std::uint64_t so_far = bins_[0];
         static_cast<double>(so_far) < part * static_cast<double>(done_);)
        so_far += bins_[++bin];
    return std::exp2((static_cast<double>(bin) + 0.5) / bins_per_doubling) / 1000;
}

Measurement Stopwatch::result(std::string_view bench, double parts) const
{
    if (done_ == 0) throw ndi::Error{{.message = "stopped before anything was measured"}};
    return {.bench = bench,
            .count = done_,
            .seconds = in_seconds(last_ - start_),
            .percentiles_us = {percentile_us(0.5) / parts, percentile_us(0.9) / parts,
                               percentile_us(0.99) / parts, percentile_us(1) / parts}};
}

} // namespace ndcm::cli
