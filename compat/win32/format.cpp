// Reads Microsoft's formats. Text is padded here; numbers go to the C library, one at a time.
#include <compat/win32/format.hpp>

#include <compat/win32/text.hpp>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace ndcm::compat::win32 {

namespace {

enum class Size { usual, hh, h, l, ll, long_double };

/// A longer prefix comes before those that begin it.
constexpr std::pair<std::string_view, Size> size_prefixes[] = {
    {"I64", Size::ll}, {"I32", Size::usual}, {"I", Size::ll}, {"hh", Size::hh},
    {"h", Size::h},    {"ll", Size::ll},     {"l", Size::l},  {"w", Size::l},
    {"z", Size::ll},   {"j", Size::ll},      {"t", Size::ll}, {"L", Size::long_double}};

struct Field {
    std::string flags;
    int width = 0;
    int precision = -1; ///< Negative if there is none.
    Size size = Size::usual;
    char type = 0;
};

template <class Char>
class Expansion {
public:
    using String = std::basic_string<Char>;

    Expansion(const Char* format, va_list arguments) : rest_{format}
    {
        va_copy(arguments_, arguments);
    }
    Expansion(const Expansion&) = delete;
    Expansion& operator=(const Expansion&) = delete;
    ~Expansion() { va_end(arguments_); }

    std::optional<String> run()
    {
        while (!rest_.empty()) {
            if (!skip("%")) {
                text_ += rest_.front();
                rest_.remove_prefix(1);
            } else if (!add(read_field())) {
                return std::nullopt;
            }
        }
        return std::move(text_);
    }

private:
    template <class T>
    T next()
    {
        return va_arg(arguments_, T);
    }

    bool skip(std::string_view word)
    {
        if (!std::ranges::equal(rest_.substr(0, word.size()), word)) return false;
        rest_.remove_prefix(word.size());
        return true;
    }

    /// Takes the next character if it is one of these, else returns 0.
    char take(std::string_view choices)
    {
        for (const char& choice : choices)
            if (skip({&choice, 1})) return choice;
        return 0;
    }

    int read_number()
    {
        if (skip("*")) return std::max(next<int>(), -INT_MAX);
        long long number = 0;
        while (const char digit = take("0123456789"))
            number = std::min<long long>(number * 10 + (digit - '0'), INT_MAX);
        return static_cast<int>(number);
    }

    Field read_field()
    {
        Field field;
        while (const char flag = take("-+ #0")) field.flags += flag;
        const int width = read_number();
        if (width < 0) field.flags += '-';
        field.width = std::abs(width);
        if (skip(".")) field.precision = read_number();
        for (const auto& [spelling, size] : size_prefixes) {
            if (!skip(spelling)) continue;
            field.size = size;
            break;
        }
        field.type = take("diuxXosScCpfFeEgGaA%");
        return field;
    }

    bool add(Field field)
    {
        switch (field.type) {
        case 0: return false;
        case '%': text_ += '%'; return true;
        case 'd':
        case 'i':
            return add_number(field, "ll",
                              next_integer<signed char, short, int, long long>(field.size));
        case 'u':
        case 'o':
        case 'x':
        case 'X':
            return add_number(
                field, "ll",
                next_integer<std::uint8_t, std::uint16_t, unsigned, unsigned long long>(
                    field.size));
        case 'p':
            field.type = 'X';
            field.precision = 2 * sizeof(void*);
            return add_number(field, "z", reinterpret_cast<std::size_t>(next<void*>()));
        case 's':
        case 'S':
        case 'c':
        case 'C': is_wide(field) ? add_text<wchar_t>(field) : add_text<char>(field); return true;
        default:
            return field.size == Size::long_double ? add_number(field, "L", next<long double>())
                                                   : add_number(field, "", next<double>());
        }
    }

    /// An `l` is 32 bits, which suits a LONG, and a `long` that fitted on Windows.
    template <class Byte, class Short, class Int, class Long>
    Long next_integer(Size size)
    {
        if (size == Size::ll) return next<Long>();
        const Int value = next<Int>();
        if (size == Size::hh) return static_cast<Byte>(value);
        return size == Size::h ? static_cast<Short>(value) : value;
    }

    template <class Number>
    bool add_number(const Field& field, const char* size, Number value)
    {
        const std::string format = '%' + field.flags + "*.*" + size + field.type;
        const auto print = [&](char* target, std::size_t capacity) {
            return std::snprintf(target, capacity, format.c_str(), field.width, field.precision,
                                 value);
        };
        const int length = print(nullptr, 0);
        if (length < 0) return false;
        std::string digits(static_cast<std::size_t>(length), '\0');
        print(digits.data(), digits.size() + 1);
        text_ += convert<Char, char>(digits);
        return true;
    }

    /// A small letter means the function's own width, and a capital the other.
    static bool is_wide(const Field& field)
    {
        if (field.size == Size::h || field.size == Size::l) return field.size == Size::l;
        return std::is_same_v<Char, wchar_t> == (field.type == 's' || field.type == 'c');
    }

    template <class From>
    String next_text(const Field& field)
    {
        if (field.type == 'c' || field.type == 'C') {
            const auto character = static_cast<From>(next<int>());
            return convert<Char, From>({&character, 1});
        }
        const std::size_t limit =
            field.precision < 0 ? SIZE_MAX : static_cast<std::size_t>(field.precision);
        const auto* text = next<const From*>();
        return text ? convert<Char>(prefix(text, limit)) : convert<Char>(prefix("(null)", limit));
    }

    template <class From>
    void add_text(const Field& field)
    {
        const String text = next_text<From>(field);
        const auto has = [&](char flag) { return field.flags.find(flag) != std::string::npos; };
        const std::size_t gap =
            std::max(static_cast<std::size_t>(field.width), text.size()) - text.size();
        if (has('-'))
            text_.append(text).append(gap, ' ');
        else
            text_.append(gap, has('0') ? '0' : ' ').append(text);
    }

    std::basic_string_view<Char> rest_;
    va_list arguments_;
    String text_;
};

} // namespace

template <class Char>
std::optional<std::basic_string<Char>> expand(const Char* format, va_list arguments)
{
    auto text = format ? Expansion<Char>{format, arguments}.run() : std::nullopt;
    if (text && text->size() <= INT_MAX) return text;
    errno = EINVAL;
    return std::nullopt;
}

template std::optional<std::string> expand(const char*, va_list);
template std::optional<std::wstring> expand(const wchar_t*, va_list);

} // namespace ndcm::compat::win32
