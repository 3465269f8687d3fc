// A job: a source, modules, and the settings that say where they run.
#pragma once

#include <apse/flow/comparison.hpp>
#include <apse/flow/detail/signature.hpp>
#include <apse/flow/provenance.hpp>
#include <apse/flow/report.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

namespace apse::flow {

namespace engine {
struct Module;
struct Definition;
}  // namespace engine

/// Where an item, or one module, is to run.
enum class device : std::uint8_t {
  automatic,  ///< On a GPU if there is one, and else on the CPU.
  gpu,        ///< On a GPU. It is an error if there is none.
  cpu
};

/// The most that options::in_flight and options::threads may be.
inline constexpr std::int64_t max_in_flight = 4096;

struct options {
  flow::device device = flow::device::automatic;
  std::int64_t in_flight = 0;       ///< Most items under way on a locale. 0: chosen by Apse.
  std::int64_t threads = 0;         ///< That call modules. 0: chosen from the cores.
  std::int64_t validate_every = 0;  ///< Both versions run on every n-th item. 0: on none.
  std::string summary{};            ///< A file to which locale 0 writes report::summary.
};

/// Describes one module of a job, and is valid as long as that. Mistakes are reported by run().
///
/// A version is a function or a lambda, which is called for several items at once. Its type says
/// what the module is:
///
///     const T&, made<T>     an input           returns T or tuple<T...>   a producer
///     a number, a string    a parameter        returns bool               a filter: false drops
///     item                  the item's number  returns void               a consumer
///     T& or T*              a monitor's sum    returns later<...>         the same, split in two
class module_builder {
 public:
  /// The version that runs with here() on the host.
  template <class Function>
  module_builder& cpu(Function body) {
    return define<version::cpu>(std::make_shared<Function>(std::move(body)));
  }
  /// The version that runs with here() on the item's GPU. It queues work, and should not wait.
  template <class Function>
  module_builder& gpu(Function body) {
    return define<version::gpu>(std::make_shared<Function>(std::move(body)));
  }
  /// One function for both, as arrays and `forall` go wherever here() is.
  template <class Function>
  module_builder& both(Function body) {
    const auto shared = std::make_shared<Function>(std::move(body));
    return define<version::cpu>(shared).template define<version::gpu>(shared);
  }

  /// Names the producers of the inputs, in order: "hits", or one version as "hits@cpu". An input
  /// with no label, or with "" or "@cpu", comes from the only other module that makes its type.
  module_builder& reads(std::vector<std::string> labels);

  /// Names the next parameter, and gives its default. A name like "cut@gpu" instead overrides an
  /// earlier parameter for one version.
  template <class T>
  module_builder& parameter(std::string_view name, const T& value) {
    return add_parameter(name, detail::scalar_of(value));
  }

  /// Overrides the item's device.
  module_builder& on(device where);

  /// Runs once before the first item, on the CPU, and may read only other such modules. Its
  /// products are copied to each GPU when the first item needs them there.
  module_builder& per_run();

  /// For validation.
  module_builder& within(tolerance allowed);
  /// Compares one of the outputs by `rule(comparison&, const T& cpu, const T& gpu)`.
  template <class Rule>
  module_builder& compare(Rule rule) {
    using T = typename detail::signature_of<Rule>::template argument_type<1>;
    return add_comparison(typeid(T), [rule](comparison& found, const void* cpu, const void* gpu) {
      rule(found, detail::as<T>(cpu), detail::as<T>(gpu));
    });
  }
  /// Compares an output by one of its members, such as `&Hits::x`.
  template <class T, class Member>
  module_builder& compare(Member T::*member) {
    return compare([member](comparison& both, const T& cpu, const T& gpu) {
      both.check("value", cpu.*member, gpu.*member);
    });
  }
  module_builder& never_validate();

 private:
  friend class job;

  explicit module_builder(engine::Module& described) : described_{&described} {}

  template <version kVersion, class Function>
  module_builder& define(const std::shared_ptr<Function>& body) {
    return add_version(kVersion, detail::signature_of<Function>::template erase<kVersion>(body));
  }

  module_builder& add_version(version which, detail::function body);
  module_builder& add_parameter(std::string_view name, detail::scalar value);
  module_builder& add_comparison(const std::type_info& type,
                                 std::function<void(comparison&, const void*, const void*)> rule);

  engine::Module* described_;
};

/// For one thread at a time. It can be described before Apse starts, and run more than once.
class job {
 public:
  explicit job(options defaults = {});
  job(job&& other) noexcept;
  job& operator=(job&& other) noexcept;
  ~job();

  /// `next` returns each item as a std::optional<T>, a smart pointer, or a pointer to a T that
  /// outlives the run, and nothing at the end. It is called on the host, for one item at a time. If
  /// it takes an std::int64_t it is given the item's number; numbers are dealt among the locales by
  /// their GPUs.
  template <class Next>
  void source(const std::string& name, Next next) {
    const auto pull = [body = std::make_shared<Next>(std::move(next))](std::int64_t number) {
      if constexpr (std::is_invocable_v<Next&, std::int64_t>) {
        return (*body)(number);
      } else {
        return (*body)();
      }
    };
    using T = std::remove_cvref_t<decltype(*pull(0))>;
    add_source(name, detail::port_of<version::cpu, T, false>(),
               [pull](std::int64_t number) -> detail::product {
                 auto found = pull(number);
                 if (!found) return nullptr;
                 if constexpr (std::is_pointer_v<decltype(found)>) {
                   return {detail::product{}, found};
                 } else if constexpr (std::is_convertible_v<decltype(found), detail::product>) {
                   return found;
                 } else {
                   return std::make_shared<const T>(std::move(*found));
                 }
               });
  }

  /// The name is also the label of the module's products.
  module_builder add(std::string name);

  /// While the job's device is `automatic`, `rule(const T& item)` returns each item's device.
  template <class Rule>
  void choose(Rule rule) {
    using T = typename detail::signature_of<Rule>::template argument_type<0>;
    set_rule(typeid(T), [rule](const void* given) -> device { return rule(detail::as<T>(given)); });
  }

  /// Overrides what the program has said, with text such as "device=cpu" or "hits.cut@gpu=3". The
  /// latest setting wins. Throws APSE_ERR_CONFIG without an `=`; names are checked by run().
  void set(std::string_view assignment);
  /// Likewise for each setting in a JSON file. Throws APSE_ERR_CONFIG if it is malformed.
  void load(const std::string& path);

  /// Runs items until the source ends, and returns when all their work is done. One task of every
  /// locale calls it. An item that throws fails alone, and is listed in the report.
  ///
  /// Throws apse::error on all locales: APSE_ERR_CONFIG before the first item for a bad graph or
  /// setting, and later what the source throws, or a GPU's fault.
  [[nodiscard]] report run();
  /// Likewise, as if there were no other locale.
  [[nodiscard]] report run_alone();

 private:
  void add_source(std::string name, detail::port output,
                  std::function<detail::product(std::int64_t)> pull);
  void set_rule(const std::type_info& type, std::function<device(const void*)> rule);

  std::unique_ptr<engine::Definition> definition_;
};

}  // namespace apse::flow
