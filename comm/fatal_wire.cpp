#include "comm/fatal_wire.hpp"

#include "base/failure.hpp"

namespace apse::impl::comm {
namespace {

class FatalWire final : public Wire {
 public:
  explicit FatalWire(std::unique_ptr<Wire> inner) : inner_{std::move(inner)} {}

  int rank() const override { return inner_->rank(); }
  int size() const override { return inner_->size(); }
  int largest_tag() const override { return inner_->largest_tag(); }
  std::string node_name() const override { return or_end_job(&Wire::node_name); }

  Ticket send(Channel to, ByteView bytes, bool until_matched) override {
    return or_end_job(&Wire::send, to, bytes, until_matched);
  }
  Ticket receive(Channel from, ByteBuffer into) override {
    return or_end_job(&Wire::receive, from, into);
  }
  std::optional<Arrival> probe(Channel from) override { return or_end_job(&Wire::probe, from); }
  Ticket accept(Arrival arrival, ByteBuffer into) override {
    return or_end_job(&Wire::accept, arrival, into);
  }
  bool test(Ticket ticket) override { return or_end_job(&Wire::test, ticket); }

  Ticket broadcast(ByteBuffer bytes, int root) override {
    return or_end_job(&Wire::broadcast, bytes, root);
  }
  Ticket maximum(std::span<int> values) override { return or_end_job(&Wire::maximum, values); }
  std::unique_ptr<Wire> duplicate() override {
    return with_fatal_failures(or_end_job(&Wire::duplicate));
  }

  void before_mpi_ends(std::function<void()> action) override {
    inner_->before_mpi_ends(std::move(action));
  }
  void close() override { inner_->close(); }
  void abort(const std::string& cause) override { inner_->abort(cause); }

 private:
  template <class Member, class... Args>
  std::invoke_result_t<Member, Wire&, Args...> or_end_job(Member member, Args... args) const {
    try {
      return (*inner_.*member)(args...);
    } catch (const Failure& failure) {
      if (failure.status() == APSE_ERR_COMM) inner_->abort(failure.what());
      throw;
    }
  }

  const std::unique_ptr<Wire> inner_;
};

}  // namespace

std::unique_ptr<Wire> with_fatal_failures(std::unique_ptr<Wire> inner) {
  return std::make_unique<FatalWire>(std::move(inner));
}

}  // namespace apse::impl::comm
