// What one locale can ask of another. Each module registers its own handlers before serving starts.
// They may use current_task(), and have all returned before the runtime winds down.
#pragma once

#include "comm/world.hpp"

namespace apse::impl {

/// Numbers from 200 are left to tests.
namespace service {
inline constexpr comm::Service kGpuInfo{0};
inline constexpr comm::Service kPeerAccess{1};
inline constexpr comm::Service kPoolStats{2};
inline constexpr comm::Service kAbandon{3};
inline constexpr comm::Service kCounters{4};
inline constexpr comm::Service kTrace{5};
inline constexpr comm::Service kClock{6};
inline constexpr comm::Service kActivity{7};
inline constexpr comm::Service kDeadlock{8};
inline constexpr comm::Service kFailCollective{9};
inline constexpr comm::Service kGroupFailure{10};
inline constexpr comm::Service kHasLeftGroup{11};
inline constexpr comm::Service kAtomic{60};
inline constexpr comm::Service kAtomicBatch{61};
inline constexpr comm::Service kExecution{100};
inline constexpr comm::Service kPut{110};
inline constexpr comm::Service kGet{111};
inline constexpr comm::Service kCopy{112};
inline constexpr comm::Service kFill{113};
inline constexpr comm::Service kAllocate{114};
inline constexpr comm::Service kFree{115};
inline constexpr comm::Service kReserve{116};
inline constexpr comm::Service kTrim{117};
inline constexpr comm::Service kBlockSize{118};
inline constexpr comm::Service kCheckEnd{119};
inline constexpr comm::Service kImportBlock{140};
inline constexpr comm::Service kCheckRange{141};
inline constexpr comm::Service kFetchTable{142};
inline constexpr comm::Service kFetchSlab{143};
inline constexpr comm::Service kRevokeBlock{144};
inline constexpr comm::Service kRevokeSlab{145};
inline constexpr comm::Service kTryPeer{146};
inline constexpr comm::Service kAllocateParts{160};
inline constexpr comm::Service kDescribeArray{161};
inline constexpr comm::Service kDescribeLayout{162};
inline constexpr comm::Service kDestroyArray{163};
inline constexpr comm::Service kWaitForLoops{164};
inline constexpr comm::Service kReleaseParts{165};
inline constexpr comm::Service kCoherence{166};
inline constexpr comm::Service kWriteParts{167};
inline constexpr comm::Service kReduceParts{168};
inline constexpr comm::Service kBindViews{169};
inline constexpr comm::Service kRunLoop{170};
inline constexpr comm::Service kPrepareRequests{171};
inline constexpr comm::Service kServeRequests{172};
inline constexpr comm::Service kNotePrepared{173};
inline constexpr comm::Service kLearnArray{174};
inline constexpr comm::Service kLearnLayout{175};
inline constexpr comm::Service kQueueShares{180};
inline constexpr comm::Service kFetchFailure{181};
}  // namespace service

/// Runs a handler's `step`, and adds to its failure where that happened.
template <class Step>
auto naming_locale(int locale, Step step) {
  try {
    return step();
  } catch (const Failure& failure) {
    fail(failure.status(), "on locale {}: {}", locale, failure.what());
  }
}

}  // namespace apse::impl
