// The best value found so far, known on every locale.
#pragma once

#include <apse/dist/detail/replicas.hpp>
#include <apse/place.hpp>
#include <apse/wire.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

namespace apse::dist {

/// The least of the numbers offered, with the `Payload` that came with it, which is any sendable
/// type. Every locale has a copy, so reading sends no message.
///
/// This is a handle, and thread-safe. Pass it to another locale as an argument of `on` or of
/// work_pool::run(); there it serves while the original, or a local copy of that, lives.
template <class Value, class Payload = std::monostate>
class shared_minimum {
 public:
  /// Only a value below `bound` will be taken. Returns once every locale has its copy.
  explicit shared_minimum(Value bound, const std::optional<Payload>& payload = std::nullopt)
      : owner_{std::make_shared<const copies>(every_locale(), bound, payload)},
        name_{owner_->get()} {}

  [[nodiscard]] Value value() const { return local_->value; }

  /// Nothing until an offer has been taken, unless the constructor got one. Where several came with
  /// the least value, locales may hold different ones.
  [[nodiscard]] std::optional<Payload> payload() const {
    const std::lock_guard lock{local_->mutex};
    return local_->payload;
  }

  /// Returns whether `candidate` was below value(). If so, every locale has heard of it by then.
  // NOLINTNEXTLINE(modernize-use-nodiscard): most callers do not care
  bool offer(Value candidate, const Payload& with = {}) const {
    if (!local_->lower(candidate, with)) return false;
    const auto tell = [of = name_, candidate](const Payload& sent) {
      of.local()->lower(candidate, sent);
    };
    detail::at_locales(every_locale(), tell, with);
    return true;
  }

 private:
  friend struct wire<shared_minimum>;

  struct copy {
    copy(Value bound, std::optional<Payload> first) : value{bound}, payload{std::move(first)} {}

    bool lower(Value candidate, const Payload& with) {
      if (!(candidate < value)) return false;
      const std::lock_guard lock{mutex};
      if (!(candidate < value)) return false;
      payload = with;
      value = candidate;
      return true;
    }

    std::mutex mutex;
    std::atomic<Value> value;
    std::optional<Payload> payload;
  };
  using copies = detail::replicas<copy>;
  using name = typename copies::name;

  explicit shared_minimum(name of) : name_{of} {}

  static std::vector<std::int32_t> every_locale() {
    std::vector<std::int32_t> all(static_cast<std::size_t>(locale_count()));
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  std::shared_ptr<const copies> owner_;  ///< Null in a handle that was sent.
  name name_;
  std::shared_ptr<copy> local_ = name_.local();
};

}  // namespace apse::dist

template <class Value, class Payload>
struct apse::wire<apse::dist::shared_minimum<Value, Payload>> {
  using handle = dist::shared_minimum<Value, Payload>;

  static void write(writer& out, const handle& best) { out.write(best.name_); }
  static handle read(reader& in) { return handle{in.read<typename handle::name>()}; }
};
