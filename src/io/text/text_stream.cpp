#include "io/text/text_stream.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "io/text/scanner.hpp"
#include "network/fail.hpp"

namespace cpn::detail {
namespace {

constexpr std::size_t kStep = std::size_t{1} << 16;

iconv_t open_converter(const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    fail("there is no encoding \"{}\"; `iconv -l` lists them", encoding);
  }
  return opened;
}

/// NUL counts as other than ASCII.
bool is_ascii(std::string_view bytes) {
  unsigned char high = 0;
  for (const unsigned char c : bytes) high |= c | static_cast<unsigned char>(c - 1);
  return high < 0x80;
}

}  // namespace

TextStream::TextStream(const std::filesystem::path& path, const std::string& encoding)
    : file_(path),
      packed_(kStep),
      encoding_(encoding),
      converter_(open_converter(encoding), iconv_close) {
  unread_ = {packed_.data(), file_.read(packed_)};
  if (is_gzip(unread_)) inflater_.emplace(origin());
}

std::size_t TextStream::read_bytes(std::span<std::byte> out) {
  if (!inflater_) {
    if (unread_.empty()) return file_.read(out);
    return std::ranges::copy(std::exchange(unread_, {}), out.data()).out - out.data();
  }
  while (true) {
    if (const std::size_t size = inflater_->inflate(unread_, out); size > 0) return size;
    unread_ = {packed_.data(), file_.read(packed_)};
    if (unread_.empty()) break;
  }
  inflater_->finish();
  return 0;
}

bool TextStream::read_text() {
  const std::size_t old = text_.size();
  text_.resize(old + kStep);
  const std::size_t size = read_bytes(std::as_writable_bytes(std::span(text_).subspan(old)));
  const std::string_view bytes(text_.data() + old, size);
  ended_ = size == 0;
  // iconv would take longer than parsing does.
  if (encoding_ == "UTF-8" && unconverted_.empty() && is_ascii(bytes)) {
    text_.resize(old + size);
    return true;
  }
  unconverted_ += bytes;
  text_.resize(old);
  const bool valid = convert();
  const auto null = std::find(text_.begin() + old, text_.end(), '\0');
  if (null == text_.end()) return valid;
  text_.erase(null, text_.end());
  return false;
}

bool TextStream::convert() {
  char* in = unconverted_.data();
  std::size_t left = unconverted_.size();
  const auto step = [&](char** from) {
    std::size_t room = kStep;
    text_.resize(text_.size() + room);
    char* out = text_.data() + text_.size() - room;
    const int error = iconv(converter_.get(), from, &left, &out, &room) == SIZE_MAX ? errno : 0;
    text_.resize(text_.size() - room);
    return error;
  };
  int error = E2BIG;
  while (error == E2BIG) error = step(&in);
  unconverted_.erase(0, unconverted_.size() - left);
  // Some decoders hold the last letter back, in case an accent follows.
  if (ended_) step(nullptr);
  return error == 0 || (error == EINVAL && !ended_);
}

std::string_view TextStream::lines(std::size_t size, std::int64_t line) {
  text_.erase(text_.begin(), text_.begin() + start_);
  whole_ -= std::exchange(start_, 0);
  const auto last_line = [&] { return line + count_lines({text_.data(), text_.size()}); };
  while (!ended_ && (whole_ == 0 || whole_ < size)) {
    const std::size_t searched = std::max<std::size_t>(text_.size(), 1) - 1;
    if (!read_text()) {
      origin().reject(fmt::format(
          "line {} is not {} text; save the table as CSV in UTF-8, or give its --encoding, such as "
          "CP1252 or UTF-16",
          last_line(), encoding_));
    }
    if (ended_ && !text_.empty() && text_.back() != '\n') text_.push_back('\n');
    std::string_view fresh = std::string_view(text_.data(), text_.size()).substr(searched);
    if (fresh.ends_with('\r')) fresh.remove_suffix(1);  // Its LF may be yet to come.
    const auto last = std::find_if(fresh.rbegin(), fresh.rend(), is_break);
    if (last != fresh.rend()) whole_ = searched + (fresh.rend() - last);
    if (text_.size() - whole_ > kMaxRowBytes) {
      origin().reject(fmt::format("line {} is longer than {} bytes, the most that cpn reads",
                                  last_line(), kMaxRowBytes));
    }
  }
  return {text_.data(), whole_};
}

}  // namespace cpn::detail
