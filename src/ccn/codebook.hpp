#pragma once

#include <cstring>
#include <functional>
#include <map>
#include <string_view>

#include "ccn/id_table.hpp"
#include "network/fail.hpp"

namespace cpn::ccn {

/// Numbers the distinct symbols of a zone. A new one gets the lowest number that is not in use.
class Codebook {
 public:
  /// The text that codebooks had before they first grew, for a caller that may still view it.
  using Outgrown = std::map<const Codebook*, detail::Storage<char>>;

  static std::uint32_t hash_of(std::string_view symbol) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(symbol));
  }

  std::int64_t size() const { return size_; }
  /// No number in use is at or above this.
  std::int32_t extent() const { return static_cast<std::int32_t>(starts_.size()); }
  bool has(std::int32_t id) const { return id < extent() && starts_[id] != kUnused; }

  std::string_view symbol(std::int32_t id) const {
    const char* entry = &text_[starts_[id]];
    std::uint32_t length = static_cast<std::uint8_t>(*entry++);
    if (length == kLong) {
      std::memcpy(&length, entry, sizeof(length));
      entry += sizeof(length);
    }
    return {entry, length};
  }

  /// -1 for a symbol that is not here.
  std::int32_t find(std::string_view wanted, std::uint32_t hash) const {
    return ids_.find(hash, [&](std::int32_t id) { return symbol(id) == wanted; });
  }
  void prefetch(std::uint32_t hash) const { ids_.prefetch(hash); }

  /// Adds a symbol that is not here, and changes nothing if it throws.
  std::int32_t add(std::string_view symbol, std::uint32_t hash, Outgrown& outgrown) {
    if (size_ == extent()) lowest_unused_ = extent();
    while (has(lowest_unused_)) ++lowest_unused_;
    const std::int32_t id = lowest_unused_;
    ids_.make_room(id + 1, hasher());
    if (text_.size() + footprint(symbol) > text_.capacity()) regrow(footprint(symbol), outgrown);
    if (id == extent()) starts_.resize(id + 1);
    starts_[id] = append(text_, symbol);
    ids_.insert(id, hash);
    ++size_;
    return id;
  }

  void erase(std::int32_t id) noexcept {
    garbage_ += footprint(symbol(id));
    ids_.erase(id, hasher());
    starts_[id] = kUnused;
    lowest_unused_ = std::min(lowest_unused_, id);
    --size_;
  }

  std::int64_t bytes() const { return bytes_of(text_) + bytes_of(starts_) + ids_.bytes(); }

 private:
  static constexpr std::uint32_t kUnused = ~std::uint32_t{0};
  /// A symbol follows its length in one byte, or else this byte and the length in four.
  static constexpr std::uint8_t kLong = 255;

  static std::size_t footprint(std::string_view symbol) {
    return symbol.size() + (symbol.size() < kLong ? 1 : 5);
  }

  static std::uint32_t append(detail::Storage<char>& text, std::string_view symbol) {
    const auto start = static_cast<std::uint32_t>(text.size());
    const auto length = static_cast<std::uint32_t>(symbol.size());
    text.resize(start + footprint(symbol));
    text[start] = static_cast<char>(std::min<std::uint32_t>(length, kLong));
    if (length >= kLong) std::memcpy(&text[start + 1], &length, sizeof(length));
    std::ranges::copy(symbol, text.end() - length);
    return start;
  }

  /// Moves the text to where there is room for `more`, and leaves that of erased symbols behind.
  void regrow(std::size_t more, Outgrown& outgrown) {
    const std::size_t needed = text_.size() - garbage_ + more;
    if (needed >= kUnused) {
      detail::fail("store: the symbols of one zone would take more than 4 GiB; nothing was stored");
    }
    detail::Storage<char> text;
    text.reserve(std::min<std::size_t>(needed + std::max(needed, starts_.size()) / 2, kUnused));
    detail::Storage<char>& old = outgrown.try_emplace(this).first->second;
    for (std::int32_t id = 0; id < extent(); ++id) {
      if (has(id)) starts_[id] = append(text, symbol(id));
    }
    text_.swap(text);
    if (old.empty()) old = std::move(text);
    garbage_ = 0;
  }

  struct Hasher {
    const Codebook* book;
    std::uint32_t operator()(std::int32_t id) const { return hash_of(book->symbol(id)); }
  };
  Hasher hasher() const { return {this}; }

  detail::Storage<char> text_;
  detail::Storage<std::uint32_t> starts_;  ///< in `text_`, by number
  IdTable ids_;
  std::int64_t size_ = 0;
  std::size_t garbage_ = 0;
  std::int32_t lowest_unused_ = 0;  ///< no unused number is below it
};

}  // namespace cpn::ccn
