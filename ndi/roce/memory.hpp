// The roce fabric's domains, regions and windows.
#pragma once

#include <ndi/roce/keyed_windows.hpp>
#include <ndi/verbs/memory.hpp>

namespace ndcm::ndi::roce {

class Pd final : public verbs::Pd {
public:
    explicit Pd(verbs::Device& device) : verbs::Pd{device} {}

    std::shared_ptr<verbs::Mr> create_mr(const verbs::RegionSpec& spec) override;
    std::shared_ptr<verbs::Mw> create_mw() override;

    /// Gives a new `region` of this domain the keys of the one that it replaces, where they are
    /// free. It takes the locks.
    void set_keys(verbs::Mr& region, LocalKey local, RemoteKey remote);

    /// A key that is random, and not in `table`. Needs the device lock, and a share of the keys'.
    template <class Key>
    [[nodiscard]] Key new_key(const std::unordered_map<Key, rc::Grant>& table)
    {
        for (;;) {
            const auto key = static_cast<Key>(random_());
            if (key != Key{} && key != static_cast<Key>(LocalKey::any) && !table.contains(key) &&
                !windows.reserves(static_cast<RemoteKey>(key)))
                return key;
        }
    }

    rc::KeyTable keys;
    KeyedWindows windows{*this};

private:
    os::Random random_{device().machine()};
};

} // namespace ndcm::ndi::roce
