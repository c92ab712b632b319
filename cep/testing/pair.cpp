#include <cep/testing/pair.hpp>

namespace ndcm::cep::testing {

Pair::Pair(const Config& config)
    : Network{{config.faults, config.seed, config.on_line}},
      client_{&add_host("client", config.client)},
      server_{&add_host("server", config.server)}
{
    write_line(draw_ladder_head());
}

void Pair::inject(Side from, Bytes bytes)
{
    from == Side::active ? Network::inject(*client_, *server_, bytes)
                         : Network::inject(*server_, *client_, bytes);
}

Side Pair::side_of(const Host& host) const
{
    return &host == client_ ? Side::active : Side::passive;
}

std::string Pair::label(const Host& from, const Host*) const
{
    return side_of(from) == Side::active ? "> " : "< ";
}

std::string Pair::line(const Host& from, const Host* to, const std::string& text) const
{
    const Rung::Kind kind = to != nullptr ? Rung::Kind::message : Rung::Kind::remark;
    return draw({kind, side_of(from), text}, now().time_since_epoch());
}

} // namespace ndcm::cep::testing
