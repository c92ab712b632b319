#include <ndi/roce/train.hpp>

#include <cstring>

namespace ndcm::ndi::roce {

void Train::add(const Way& way, cep::Bytes packet)
{
    const bool fits = way == way_ && packet.size() <= each_ && size_ % each_ == 0 &&
                      size_ / each_ < most_packets && size_ + packet.size() <= most_bytes;
    if (!fits) {
        depart();
        way_ = way;
        each_ = packet.size();
    }
    if (packet.data() != &bytes_[size_]) std::memmove(&bytes_[size_], packet.data(), packet.size());
    size_ += packet.size();
}

void Train::depart()
{
    if (size_ == 0) return;
    const auto [socket, path, traffic_class] = std::move(way_);
    socket->send(path, cep::Bytes{bytes_}.first(std::exchange(size_, 0)), traffic_class, each_);
}

} // namespace ndcm::ndi::roce
