// Prints arrays as NumPy does, to streams and, if <fmt/format.h> is found, with fmt.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/array.hpp>
#include <ufunc/detail/arrays/number_style.hpp>

#include <ostream>

#if __has_include(<fmt/format.h>)
#include <fmt/format.h>
#include <fmt/ranges.h>
#endif

namespace ufunc::inline UFUNC_DETAIL_ABI {

namespace detail {

class array_printer {
 public:
  // A large array shows only the ends of each axis.
  template <class T>
  array_printer(const layout& array, std::type_identity<T> /*element*/) : extents_(array.extents) {
    std::vector<T> shown;
    collect(array, shown);
    words_ = in_common_style(shown, array.rank() == 0);
  }

  std::string text() {
    if (words_.empty()) return "[]";
    if (extents_.empty()) return words_[0];
    print_axis(0);
    return text_;
  }

 private:
  static constexpr std::int64_t most_elements = 1000;
  static constexpr std::int64_t edge_items = 3;
  static constexpr std::size_t line_width = 75;

  bool is_cut(std::int64_t extent) const {
    return element_count(extents_) > most_elements && extent > 2 * edge_items;
  }

  template <class T>
  void collect(const layout& array, std::vector<T>& shown) const {
    for (std::size_t axis = 0; axis < array.rank(); ++axis) {
      if (!is_cut(array.extents[axis])) continue;
      if (axis > 0) {
        for (std::int64_t index = 0; index < array.extents[0]; ++index)
          collect(selected(array, 0, index), shown);
      } else {
        collect(sliced(array, 0, 0, edge_items, 1), shown);
        collect(sliced(array, 0, -edge_items, end, 1), shown);
      }
      return;
    }
    const std::vector<T> items = read_all<T>(array, nullptr);
    shown.insert(shown.end(), items.begin(), items.end());
  }

  void print_word(const std::string& word, bool is_first) {
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (!is_first && column + 1 + word.size() + extents_.size() > line_width) {
      text_.erase(text_.find_last_not_of(' ') + 1);
      text_ += '\n' + std::string(extents_.size(), ' ');
    } else if (!is_first) {
      text_ += ' ';
    }
    text_ += word;
  }

  void print_axis(std::size_t axis) {
    const bool has_gap = is_cut(extents_[axis]);
    text_ += '[';
    for (std::int64_t index = 0; index < (has_gap ? 2 * edge_items + 1 : extents_[axis]); ++index) {
      const bool is_gap = has_gap && index == edge_items;
      if (axis + 1 == extents_.size()) {
        print_word(is_gap ? "..." : words_[next_word_++], index == 0);
        continue;
      }
      if (index > 0) text_ += std::string(extents_.size() - axis - 1, '\n') + std::string(axis + 1, ' ');
      if (is_gap) {
        text_ += "...";
      } else {
        print_axis(axis + 1);
      }
    }
    text_ += ']';
  }

  shape extents_;
  std::vector<std::string> words_;
  std::size_t next_word_ = 0;
  std::string text_;
};

}  // namespace detail

// For an array, a view or a device span, wherever it is. Elements that are not numbers need an operator<<.
template <detail::own_array Array>
std::string to_string(const Array& array) {
  return detail::array_printer(detail::layout_of(array), std::type_identity<typename Array::value_type>{})
      .text();
}

template <detail::own_array Array>
std::ostream& operator<<(std::ostream& stream, const Array& array) {
  return stream << to_string(array);
}

inline std::ostream& operator<<(std::ostream& stream, const shape& extents) {
  return stream << to_string(extents);
}
inline std::ostream& operator<<(std::ostream& stream, place where) { return stream << to_string(where); }

}  // namespace ufunc::inline UFUNC_DETAIL_ABI

#if __has_include(<fmt/format.h>)
template <class T>
  requires ufunc::detail::own_array<T> || std::is_same_v<T, ufunc::shape> || std::is_same_v<T, ufunc::place>
struct fmt::formatter<T> : fmt::formatter<std::string> {
  template <class Context>
  auto format(const T& value, Context& context) const {
    return fmt::formatter<std::string>::format(ufunc::to_string(value), context);
  }
};

template <class T>
  requires ufunc::detail::own_array<T> || std::is_same_v<T, ufunc::shape>
struct fmt::is_range<T, char> : std::false_type {};
#endif
