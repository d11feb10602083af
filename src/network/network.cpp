// A network's lifetime, and what it tells about itself.
#include "cpn/network.hpp"

#include "network/fail.hpp"
#include "network/float_mode.hpp"
#include "network/model.hpp"
#include "rules/score.hpp"

namespace cpn {

using detail::Model;

Network::Network(Model&& model) : model_(std::make_unique<Model>(std::move(model))) {}
Network::Network(const Network& other) : model_(std::make_unique<Model>(*other.model_)) {}
Network::Network(Network&&) noexcept = default;
Network& Network::operator=(const Network& other) { return *this = Network(other); }
Network& Network::operator=(Network&&) noexcept = default;
Network::~Network() = default;

std::int64_t Network::units() const { return model_->instar.units(); }
std::int64_t Network::live_units() const { return model_->instar.live_units(); }
std::int64_t Network::inputs() const { return model_->instar.dim(); }
std::int64_t Network::outputs() const { return model_->outstar().dim(); }
Activation Network::activation() const { return model_->instar.activation(); }
bool Network::full() const { return model_->reverse.has_value(); }
Map Network::map() const { return model_->map; }
bool Network::autoassociative() const { return model_->autoassociative; }
MatrixView<const float> Network::instar() const { return model_->instar.view(); }
MatrixView<const float> Network::outstar() const { return model_->outstar().view(); }
std::span<const std::int64_t> Network::classes() const { return model_->classes; }
std::span<const std::int64_t> Network::wins() const { return model_->wins; }

float Network::balance() const {
  return model_->reverse ? model_->reverse->balance : StoreOptions{}.balance;
}

MatrixView<const float> Network::reverse_instar() const {
  return model_->reverse ? model_->reverse->instar.view() : MatrixView<const float>();
}

MatrixView<const float> Network::reverse_outstar() const {
  return model_->reverse ? model_->reverse->outstar.view() : MatrixView<const float>();
}

bool Network::removed(std::int32_t unit) const {
  if (unit < 0 || unit >= units()) {
    detail::fail("there is no unit {} in a network of {} units", unit, units());
  }
  return model_->instar.removed(unit);
}

std::vector<float> Network::thresholds() const {
  const detail::StandardFloatMode mode;
  std::vector<float> scores;
  scores.reserve(units());
  for (const float ceiling : model_->instar.ceilings()) {
    scores.push_back(std::isinf(ceiling) ? rules::not_a_number()
                                         : rules::flip(activation(), ceiling));
  }
  return scores;
}

}  // namespace cpn
