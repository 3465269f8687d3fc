// The locales that run a job together.
#pragma once

#include <apse/place.hpp>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace apse::flow::engine {

class Team {
 public:
  static Team of_all_locales() { return {locale_count(), here().locale()}; }
  static Team of_this_locale() { return {1, 0}; }

  [[nodiscard]] std::int32_t size() const { return size_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }

  /// The number of this locale's n-th item. In each round every GPU of the team gets one.
  [[nodiscard]] std::int64_t item_number(std::int64_t n) const {
    return n / own_gpus_ * all_gpus_ + gpus_before_ + n % own_gpus_;
  }

  /// Every member's bytes, in order.
  [[nodiscard]] std::vector<std::string> gather(const std::string& own) const;

  /// Runs `body`. If it throws on any member it throws on all, so that none is left waiting.
  void together(const std::function<void()>& body) const;

 private:
  Team(std::int32_t size, std::int32_t rank);

  std::int32_t size_;
  std::int32_t rank_;
  std::int64_t own_gpus_;
  std::int64_t all_gpus_ = 0;
  std::int64_t gpus_before_ = 0;
};

}  // namespace apse::flow::engine
