// Places: the hosts and GPUs of the job.
#pragma once

#include <apse/info.h>
#include <apse/task.h>

#include <apse/error.hpp>

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

namespace apse {

/// The number of locales (processes) in the job.
[[nodiscard]] inline std::int32_t locale_count() {
  const std::int32_t count = apse_locale_count();
  if (count < 0) detail::throw_last_error(APSE_ERR_STATE);
  return count;
}

/// A host or a GPU. It is only a name: one that does not exist is an error when it is used.
class place {
 public:
  constexpr place() = default;
  constexpr place(std::int32_t locale, std::int32_t sublocale) : raw_{locale, sublocale} {}
  constexpr place(apse_place raw) : raw_{raw} {}          // NOLINT(*-explicit-*): the same thing
  constexpr operator apse_place() const { return raw_; }  // NOLINT(*-explicit-*)

  [[nodiscard]] constexpr std::int32_t locale() const { return raw_.locale; }
  [[nodiscard]] constexpr std::int32_t sublocale() const { return raw_.sublocale; }
  [[nodiscard]] constexpr bool is_host() const { return raw_.sublocale == APSE_HOST; }
  [[nodiscard]] constexpr bool is_gpu() const { return !is_host(); }

  /// The host, and the GPUs, of the same locale.
  [[nodiscard]] constexpr place host() const { return beside(APSE_HOST); }
  [[nodiscard]] place gpu(std::int32_t index) const {
    if (index < 0 || index >= gpu_count()) {
      throw error{APSE_ERR_INVALID, "place::gpu: there is no GPU " + std::to_string(index) +
                                        "; locale " + std::to_string(locale()) + " has " +
                                        std::to_string(gpu_count())};
    }
    return beside(index);
  }
  [[nodiscard]] std::int32_t gpu_count() const {
    const std::int32_t count = apse_gpu_count(raw_.locale);
    if (count < 0) {
      detail::throw_last_error(apse_locale_count() < 0 ? APSE_ERR_STATE : APSE_ERR_INVALID);
    }
    return count;
  }
  [[nodiscard]] std::vector<place> gpus() const {
    std::vector<place> all;
    for (std::int32_t i = 0, count = gpu_count(); i < count; ++i) all.push_back(beside(i));
    return all;
  }

  friend constexpr bool operator==(place a, place b) {
    return a.locale() == b.locale() && a.sublocale() == b.sublocale();
  }

  // Not private, or older g++ could not look for pointers in a closure that holds one of these.
  apse_place raw_{0, APSE_HOST};
  /// Unless 0, more ranks could put it on another locale, and this is the send_clock() of its list.
  std::uint32_t listed_at_ = 0;

 private:
  [[nodiscard]] constexpr place beside(std::int32_t sublocale) const {
    place other = *this;
    other.raw_.sublocale = sublocale;
    return other;
  }
};

/// As "GPU 1 of locale 0" or "the host of locale 0".
[[nodiscard, gnu::cold]] inline std::string to_string(place where) {
  return (where.is_host() ? "the host" : "GPU " + std::to_string(where.sublocale())) +
         " of locale " + std::to_string(where.locale());
}

/// Where this task is.
[[nodiscard]] inline place here() {
  const place where = apse_here();
  if (where.locale() < 0) detail::throw_last_error(APSE_ERR_STATE);
  return where;
}

namespace detail {
/// Advances with each `on` that passes a send_check.
inline std::atomic<std::uint32_t>& send_clock() {
  static std::atomic<std::uint32_t> now{1};
  return now;
}
}  // namespace detail

/// The host of every locale.
[[nodiscard]] inline std::vector<place> all_hosts() {
  std::vector<place> all;
  for (std::int32_t locale = 0, count = locale_count(); locale < count; ++locale) {
    all.emplace_back(locale, APSE_HOST).listed_at_ = detail::send_clock();
  }
  return all;
}

/// Every GPU of the job, by locale.
[[nodiscard]] inline std::vector<place> all_gpus() {
  std::vector<place> all;
  for (const place host : all_hosts()) {
    for (const place gpu : host.gpus()) all.push_back(gpu);
  }
  return all;
}

}  // namespace apse
