#pragma once

#include <ndi/os/system.hpp>

#include <boost/container/static_vector.hpp>

namespace ndcm::ndi::os {

/// Keeps a few of the kernel's answers, such as routes, for 100 ms. Asking costs more than the rest
/// of a connect, and connects come in bursts. With a stale answer, a connect fails as it would have
/// 100 ms earlier.
template <class Question, class Answer>
class TtlCache {
public:
    /// The cached answer, or else what `ask()` gives. A failure is not cached.
    Answer get(cep::Time now, const Question& question, const auto& ask)
    {
        if (now >= expiry_) entries_.clear();
        for (const auto& [known, answer] : entries_) {
            if (known == question) return answer;
        }
        Answer answer = ask();
        if (entries_.size() == entries_.capacity()) entries_.clear();
        if (entries_.empty()) expiry_ = now + lifetime;
        entries_.emplace_back(question, answer);
        return answer;
    }

    void forget() { entries_.clear(); }

private:
    static constexpr std::chrono::milliseconds lifetime{100};

    boost::container::static_vector<std::pair<Question, Answer>, 8> entries_;
    cep::Time expiry_;
};

} // namespace ndcm::ndi::os
