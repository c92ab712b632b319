#include "spinner.hpp"

#include <algorithm>
#include <utility>

namespace ndcm::tests {

Spinner::Spinner(std::uint32_t version) : version_{version}, world_{version}
{
    for (const auto& [kind, handle] : world_.handles) handles_[kind] = {handle};
    for (ndcm_file& file : files_) file = open_file();
}

ndcm_file Spinner::open_file()
{
    ndcm_file file = 0;
    ndcm_open(&file);
    ndcm_set_callback(file, on_result, this);
    const bool is_nd = version_ == NDCM_ND_VERSION;
    Call{world_.client->file.id, is_nd ? NDCM_ND_PROVIDER_BIND_FILE : NDCM_IBAL_BIND_ND,
         is_nd ? bytes_of(ndcm_nd_handle{1, 0, file}) : bytes_of(file), 0}
        .succeed();
    return file;
}

void Spinner::step(const Choose& choose)
{
    std::unique_lock held{mutex_};
    const std::size_t slot = choose(files_.size());
    const ndcm_file file = files_.at(slot);
    const std::size_t recent_tag =
        records_.size() - choose(std::min<std::size_t>(records_.size(), 32) + 1);
    held.unlock();

    const Client& client = *world_.client;
    std::array<ndcm_completion, 4> completions{};
    const std::size_t what = choose(256);
    if (what == 255) {
        ndcm_file other = open_file();
        held.lock();
        std::swap(other, files_.at(slot));
        held.unlock();
        ndcm_close(other);
    } else if (what == 254) {
        ndcm_cancel(file, NDCM_ANY_TAG);
    } else if (what >= 246) {
        ndcm_cancel(file, recent_tag);
    } else if (what >= 242) {
        ndcm_post_receive(client.queue_pair, 0, nullptr, 0);
        ndcm_post_send(client.queue_pair, 0, nullptr, 0, 0);
        ndcm_poll(client.completions, completions.data(), completions.size());
    } else {
        ioctl(file, choose);
    }
}

void Spinner::ioctl(ndcm_file file, const Choose& choose)
{
    const Sample& sample = world_.samples.at(choose(world_.samples.size()));
    Buffer input = sample.input;
    const bool only_names_one = sample.fields.size() == 1 && input.size() <= 16 && !sample.makes;

    std::unique_lock held{mutex_};
    for (const Sample::Field& field : sample.fields) {
        // Mostly a recent one. The first of each kind is never freed, so that something goes on.
        const std::vector<std::uint64_t>& all = handles_.at(field.kind);
        const std::size_t back = choose(std::min<std::size_t>(all.size(), 6));
        const bool wants_first =
            choose(2) == 0 && field.kind != Kind::connector && field.kind != Kind::qp;
        const std::size_t index = wants_first && !only_names_one ? 0 : all.size() - 1 - back;
        const bool is_get_request = field.kind == Kind::listener && sample.makes;
        put(input, field, is_get_request ? all[0] : index == 0 && only_names_one ? 0 : all[index]);
    }
    if (const std::size_t free = std::min(input.size(), sample.addresses_from);
        free != 0 && choose(8) == 7)
        input[choose(free)] = static_cast<std::byte>(choose(256));
    if (choose(32) == 31) input.resize(choose(input.size() + 8));
    const std::size_t output_size = choose(32) == 31 ? choose(300) : sample.output_size;

    Record& record = records_.emplace_back(Record{&sample, Buffer(output_size)});
    const std::uint64_t tag = records_.size();
    held.unlock();

    const ndcm_status status =
        ndcm_ioctl(file, sample.code, input.data(), static_cast<std::uint32_t>(input.size()),
                   record.output.data(), static_cast<std::uint32_t>(output_size), nullptr, tag);
    held.lock();
    record.pended = status == NDCM_STATUS_PENDING;
    if (status == NDCM_STATUS_SUCCESS) note(record);
}

void Spinner::on_result(void* self, const ndcm_result* result, const char* /*cause*/)
{
    auto& spinner = *static_cast<Spinner*>(self);
    const std::lock_guard held{spinner.mutex_};
    Record& record = spinner.records_.at(result->tag - 1);
    ++record.endings;
    record.status = result->status;
    if (result->status == NDCM_STATUS_SUCCESS) spinner.note(record);
}

/// Remembers the handle that a call has made.
void Spinner::note(Record& record)
{
    const std::optional<Sample::Field>& made = record.sample->makes;
    if (!made) return;
    std::uint64_t handle = 0;
    std::memcpy(&handle, &record.output.at(made->offset), made->size);
    if (handle != 0) handles_.at(made->kind).push_back(handle);
}

Spinner::Tally Spinner::finish()
{
    for (const ndcm_file file : files_) ndcm_close(file);
    const std::lock_guard held{mutex_};
    Tally tally;
    for (const Record& record : records_) {
        tally.pended += record.pended ? 1 : 0;
        tally.succeeded += record.status == NDCM_STATUS_SUCCESS ? 1 : 0;
        tally.miscounted += record.endings == (record.pended ? 1 : 0) ? 0 : 1;
    }
    return tally;
}

} // namespace ndcm::tests
