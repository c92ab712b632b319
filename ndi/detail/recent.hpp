#pragma once

#include <cep/types.hpp>

#include <boost/container/static_vector.hpp>

namespace ndcm::ndi::detail {

/// The kernel's last few answers to one question, such as a route. Asking costs more than the rest
/// of a connect, and connects come in bursts. An answer that is wrong by now was right a moment
/// ago, and so fails as if we had asked then.
template <class Question, class Answer>
class Recent {
public:
    /// What `ask()` gives, or gave a moment ago. A failure is not remembered.
    Answer get(const Question& question, const auto& ask)
    {
        const cep::Time now = std::chrono::steady_clock::now();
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

} // namespace ndcm::ndi::detail
