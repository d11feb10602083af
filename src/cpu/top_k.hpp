// A row's k lowest keys, in k places that start as `kNoWinner`.
#pragma once

#include <algorithm>

#include "cpu/kernels.hpp"

namespace cpn::cpu {

/// Puts `key` into a sorted list, if it belongs there.
CPN_RULE void insert(Key* best, int k, Key key) {
  if (k <= 4) {  // Without branches, for keys that are as likely to enter as not.
    for (int j = 0; j < k; ++j) {
      const Key held = best[j];
      best[j] = key < held ? key : held;
      key = key < held ? held : key;
    }
  } else if (key < best[k - 1]) {
    int j = k - 1;
    for (; j > 0 && key < best[j - 1]; --j) best[j] = best[j - 1];
    best[j] = key;
  }
}

/// A list of any length: sorted if it is short, and a heap until `sort` if it is long.
class TopK {
 public:
  TopK(Key* best, int k) : best_(best), k_(k) {}

  /// The key that a new one has to beat.
  Key worst() const { return k_ > kMaxTiledK ? best_[0] : best_[k_ - 1]; }

  void offer(Key key) {
    if (k_ <= kMaxTiledK) return insert(best_, k_, key);
    if (key >= best_[0]) return;
    std::pop_heap(best_, best_ + k_);
    best_[k_ - 1] = key;
    std::push_heap(best_, best_ + k_);
  }

  void sort() {
    if (k_ > kMaxTiledK) std::sort(best_, best_ + k_);
  }

 private:
  Key* best_;
  int k_;
};

}  // namespace cpn::cpu
