// Collectives of any size, and how ranks fail together.
//
// Before each collective the ranks meet, in one small reduction that tells them whether all are
// making the same call. A rank that has finished or failed goes on meeting as one that leaves,
// until all do. So whatever one rank does, every reduction has all its partners.
#include "cpn/ranks.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>

#include "network/fail.hpp"
#include "network/split/shards.hpp"

namespace cpn {

enum class Ranks::Call : std::uint8_t {
  sum,
  max,
  merge,
  broadcast,
  gather,
  gather_to_first,
  count
};

namespace {

using detail::fail;

/// A rank brings to a meeting the depth that it leaves, or at least this for a call.
constexpr std::int64_t kCalls = INT_MAX;

/// An error, as it travels. It has a fixed size, since memory may be what has run out.
struct Failure {
  enum Kind : std::uint8_t { none, abandoned, invalid, file, device, cancelled, memory, other };

  explicit Failure(const std::exception_ptr& error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const std::exception& caught) {
      kind = is<InvalidArgument>(caught)  ? invalid
             : is<FileError>(caught)      ? file
             : is<DeviceError>(caught)    ? device
             : is<Cancelled>(caught)      ? cancelled
             : is<std::bad_alloc>(caught) ? memory
                                          : other;
      std::string_view(caught.what()).copy(text.data(), text.size() - 1);
    } catch (...) {
      kind = other;
      std::ranges::copy("a callback threw", text.begin());
    }
  }

  [[noreturn]] void raise(const std::string& where) const {
    const std::string message = text.data() + where;
    switch (kind) {
      case file: throw FileError(message);
      case device: throw DeviceError(message);
      case cancelled: throw Cancelled(message);
      case memory: throw std::bad_alloc();
      case other: throw Error(message);
      default: throw InvalidArgument(message);
    }
  }

  template <class Class>
  static bool is(const std::exception& error) {
    return dynamic_cast<const Class*>(&error) != nullptr;
  }

  Kind kind = none;
  std::array<char, 8192> text = {};
};

/// Calls `send(first, count)` on pieces of at most `most` items.
template <class Send>
void in_pieces(std::int64_t items, std::int64_t most, Send send) {
  most = std::max<std::int64_t>(most, 1);
  for (std::int64_t first = 0; first < items; first += most) {
    send(first, static_cast<int>(std::min(most, items - first)));
  }
}

class Alone final : public Ranks {
 public:
  Alone() : Ranks(0, 1, 0, INT_MAX) {}

 private:
  void reduce_piece(std::int64_t* /*values*/, int /*count*/, Reduction /*reduction*/) override {}
  void merge_piece(std::uint64_t* /*lists*/, int /*count*/, int /*k*/) override {}
  void broadcast_piece(std::byte* /*bytes*/, int /*count*/, int /*root*/) override {}
  void gather_piece(const std::byte* own, std::byte* all, const int* counts, const int* /*offsets*/,
                    To /*to*/) override {
    std::copy_n(own, *counts, all);
  }
};

}  // namespace

Ranks& Ranks::alone() {
  static Alone one;
  return one;
}

Ranks::Ranks(int rank, int size, int machine, int most_bytes)
    : rank_(rank), size_(size), machine_(machine), most_bytes_(most_bytes) {}
Ranks::~Ranks() = default;

void Ranks::meet(Call call, std::int64_t extent) {
  const std::int64_t own = kCalls + extent * static_cast<int>(Call::count) + static_cast<int>(call);
  std::array<std::int64_t, 4> most = {own, -own, 0, 0};
  reduce_piece(most.data(), most.size(), Reduction::max);
  if (most[0] != -most[1]) abandon();
}

void Ranks::abandon() {
  abandoned_ = true;
  fail("the ranks are out of step; each must make the same calls, with the same shapes");
}

void Ranks::leave(const std::exception_ptr& error) {
  Failure failure(error);
  if (error && abandoned_) failure.kind = Failure::abandoned;
  const int depth = depth_--;
  const bool at_fault = failure.kind > Failure::abandoned;
  // The highest claim is the lowest rank's, among those at fault if there are any.
  const std::int64_t claim = error ? size_ - rank_ + (at_fault ? size_ : 0) : 0;
  std::array<std::int64_t, 4> most = {};
  while (most[0] != depth) {
    most = {depth, -depth, claim, at_fault ? 0 : 1};
    reduce_piece(most.data(), most.size(), Reduction::max);
    if (-most[1] == depth) continue;
    // Some rank is leaving the work around this, where the error will be settled.
    if (error) std::rethrow_exception(error);
    abandon();
  }
  abandoned_ = false;
  if (most[2] == 0) return;
  const auto teller = static_cast<int>(size_ - 1 - (most[2] - 1) % size_);
  in_pieces(sizeof(failure), most_bytes_, [&](std::int64_t first, int count) {
    broadcast_piece(reinterpret_cast<std::byte*>(&failure) + first, count, teller);
  });
  const bool only_some = most[3] != 0 && failure.kind != Failure::abandoned;
  failure.raise(only_some ? fmt::format(" (on rank {})", teller) : "");
}

void Ranks::together(const std::function<void()>& work) {
  if (size_ == 1) return work();
  ++depth_;
  abandoned_ = false;
  std::exception_ptr error;
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  leave(error);
}

void Ranks::require_same(std::string_view what, std::string_view text) {
  if (size_ == 1) return;
  together([&] {
    const auto own = std::as_bytes(std::span(text));
    std::vector<std::byte> first(own.begin(), own.end());
    broadcast(first);
    if (std::ranges::equal(first, own)) return;
    // Only the words that differ, in case there are many.
    const std::string_view other(reinterpret_cast<const char*>(first.data()), first.size());
    const std::size_t common = std::ranges::mismatch(text, other).in1 - text.begin();
    const std::size_t word = text.substr(0, common).rfind(' ') + 1;
    const auto word_in = [=](std::string_view all) {
      return all.substr(word, all.find(' ', common) - word);
    };
    fail("{} must be the same on every rank, but rank 0 has \"{}\" where another has \"{}\"", what,
         word_in(other), word_in(text));
  });
}

Portion Ranks::portion(std::int64_t total) const {
  const detail::Range own = detail::even_part(total, size_, rank_);
  return {own.first, own.count, total};
}

std::vector<std::int64_t> Ranks::starts(std::int64_t count) {
  std::vector<std::int64_t> all(size_ + 1);
  all[rank_ + 1] = count;
  sum(all);
  std::partial_sum(all.begin(), all.end(), all.begin());
  return all;
}

Portion Ranks::locate(std::int64_t count) {
  if (size_ == 1) return {0, count, count};
  const std::vector<std::int64_t> all = starts(count);
  return {all[rank_], count, all.back()};
}

void Ranks::reduce(std::span<std::int64_t> values, Reduction reduction) {
  meet(reduction == Reduction::sum ? Call::sum : Call::max, std::ssize(values));
  in_pieces(std::ssize(values), most_bytes_ / 8,
            [&](std::int64_t first, int count) { reduce_piece(&values[first], count, reduction); });
}

void Ranks::sum(std::span<std::int64_t> values) { reduce(values, Reduction::sum); }
void Ranks::max(std::span<std::int64_t> values) { reduce(values, Reduction::max); }

void Ranks::keep_lowest(std::span<std::uint64_t> lists, int k) {
  if (k < 1 || k > INT_MAX / 8 || lists.size() % k != 0) {
    fail("ranks cannot merge {} keys as lists of {}", lists.size(), k);
  }
  meet(Call::merge, std::ssize(lists) + k);
  in_pieces(std::ssize(lists) / k, most_bytes_ / 8 / k,
            [&](std::int64_t first, int count) { merge_piece(&lists[first * k], count, k); });
}

void Ranks::merge_lists(const std::uint64_t* from, std::uint64_t* into, int count, int k) {
  const std::size_t keys = static_cast<std::size_t>(count) * k;
  detail::merge_lists({into, keys}, {from, keys}, k);
}

void Ranks::broadcast(std::vector<std::byte>& bytes, int root) {
  std::int64_t size = rank_ == root ? std::ssize(bytes) : 0;
  max({&size, 1});
  bytes.resize(size);
  meet(Call::broadcast, root);
  in_pieces(size, most_bytes_,
            [&](std::int64_t first, int count) { broadcast_piece(&bytes[first], count, root); });
}

void Ranks::gather(std::span<const std::byte> own, std::span<std::byte> all, To to) {
  const std::vector<std::int64_t> start = starts(std::ssize(own));
  const bool receives = to == To::all || rank_ == 0;
  if (receives && std::ssize(all) != start.back()) {
    fail("the ranks gather {} bytes, but there is room for {}", start.back(), all.size());
  }
  std::vector<int> counts(size_);
  std::vector<int> offsets(size_);
  meet(to == To::all ? Call::gather : Call::gather_to_first, 0);
  // A piece is a window on the result, and each rank sends what it has inside.
  in_pieces(start.back(), most_bytes_, [&](std::int64_t first, int count) {
    const auto inside = [&](int r) { return std::clamp<std::int64_t>(start[r] - first, 0, count); };
    for (int r = 0; r < size_; ++r) {
      offsets[r] = static_cast<int>(inside(r));
      counts[r] = static_cast<int>(inside(r + 1) - inside(r));
    }
    const std::int64_t sent = std::clamp<std::int64_t>(first - start[rank_], 0, std::ssize(own));
    gather_piece(own.data() + sent, receives ? &all[first] : nullptr, counts.data(), offsets.data(),
                 to);
  });
}

}  // namespace cpn
