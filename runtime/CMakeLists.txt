target_sources(apse_objects PRIVATE
  config/settings.cpp
  topology/card_division.cpp topology/card_share.cpp topology/cpu_quota.cpp topology/cpu_set.cpp
  topology/even_assignment.cpp topology/machine.cpp topology/staging_teams.cpp topology/topology.cpp
  job/deadlock_detector.cpp job/job.cpp
  hooks/activity.cpp hooks/task_counters.cpp
  stream/async_status.cpp stream/copy_kernel.cpp stream/deferred_commands.cpp stream/event_table.cpp
  stream/flush_timer.cpp stream/graph_cache.cpp stream/kernel_copies.cpp stream/loop_streak.cpp
  stream/native_streams.cpp stream/pending_statuses.cpp stream/scope_stack.cpp
  stream/stream.cpp stream/stream_pool.cpp
  stream/parallel_section.cpp stream/task_streams.cpp stream/timeline.cpp
  memory/block.cpp memory/cache.cpp memory/caches.cpp memory/descriptors.cpp
  memory/foreign_ranges.cpp memory/free_ranges.cpp memory/heap.cpp memory/pool.cpp memory/pools.cpp
  memory/lifetimes.cpp memory/slabs.cpp
  transfer/box.cpp transfer/box_commands.cpp transfer/box_walk.cpp transfer/copier.cpp
  transfer/fill.cpp transfer/small_uploads.cpp transfer/strided.cpp transfer/transpose.cpp
  algorithm/algorithm_kernels.cpp algorithm/element_type.cpp algorithm/host_fold.cpp
  algorithm/host_sort.cpp algorithm/reduce.cpp algorithm/scan.cpp algorithm/sort.cpp
  algorithm/workspace.cpp
  launch/argument_ring.cpp launch/checks.cpp launch/fiber.cpp launch/halts.cpp launch/image.cpp
  launch/kernel.cpp launch/launcher.cpp launch/marshaller.cpp launch/reduction.cpp
  launch/references.cpp launch/team.cpp launch/team_fibers.cpp
  task/allocation.cpp task/background.cpp task/coforall.cpp task/current_task.cpp task/task.cpp
  task/task_handle.cpp task/fiber_scheduler.cpp task/progress_thread.cpp
  future/continuation_queue.cpp future/continuations.cpp future/poller.cpp
  graph/graph.cpp graph/graph_halts.cpp graph/recording.cpp
  remote/accessible.cpp remote/execution.cpp remote/functions.cpp remote/inquiry.cpp remote/loans.cpp
  remote/mapped/block_table.cpp remote/mapped/exports.cpp remote/mapped/fd_receiver.cpp
  remote/mapped/imported_mapping.cpp remote/mapped/imports.cpp remote/mapped/revoker.cpp
  remote/mapped/node_memory.cpp remote/mapped/remote_peer_trial.cpp remote/node_flags.cpp
  remote/mapped/shared_slabs.cpp remote/mappings.cpp remote/message_transfers.cpp remote/payload.cpp
  remote/remote_pools.cpp remote/transfer_services.cpp remote/transfers.cpp
  atomic/atomic_kernel.cpp atomic/atomics.cpp atomic/host_atomic.cpp atomic/local_atomics.cpp
  collective/call.cpp collective/collectives.cpp collective/group.cpp collective/link.cpp
  collective/mapped_plan.cpp collective/mapped_route.cpp collective/meeting.cpp
  collective/members.cpp collective/message_route.cpp collective/outcomes.cpp
  collective/relay.cpp collective/rounds.cpp collective/step_kernels.cpp
  collective/tree_reduction.cpp
  dist/algorithm_call.cpp dist/appending.cpp dist/exchange.cpp dist/gather.cpp dist/gather_plan.cpp
  dist/part_work.cpp dist/request_proxy.cpp dist/request_server.cpp dist/scan.cpp dist/sort.cpp
  dist/ascending_runs.cpp dist/card_server.cpp dist/request_group.cpp dist/request_ring.cpp
  dist/array.cpp dist/assignments.cpp dist/axis.cpp dist/coherence.cpp dist/copy_plans.cpp
  dist/directory.cpp dist/grid.cpp dist/indices.cpp dist/layout.cpp dist/loop_plan.cpp
  dist/fan_out.cpp dist/loop_operands.cpp dist/loop_queueing.cpp dist/loop_share.cpp dist/remote_queues.cpp
  dist/stream_barrier.cpp
  dist/loops.cpp dist/operation.cpp dist/reductions.cpp dist/region_copier.cpp dist/view_binder.cpp
  trace/counters.cpp trace/gpu_timer.cpp trace/job_clock.cpp trace/json.cpp trace/observer.cpp
  trace/performance_hints.cpp trace/source_lines.cpp trace/summary.cpp trace/task_listener.cpp
  trace/trace_file.cpp trace/tracer.cpp
  process/backend_choice.cpp process/hardware_queues.cpp process/lifecycle.cpp process/runtime.cpp
  abi/algorithm.cpp abi/atomic.cpp abi/backend.cpp abi/base.cpp abi/batch.cpp abi/collective.cpp
  abi/dist.cpp abi/dist_algorithm.cpp abi/layout.cpp abi/lifetime.cpp
  abi/event.cpp abi/future.cpp abi/graph.cpp abi/guard.cpp abi/image.cpp abi/info.cpp abi/init.cpp
  abi/launch.cpp abi/loop.cpp abi/memory.cpp abi/remote.cpp abi/scheduler.cpp abi/stream.cpp
  abi/task.cpp abi/timestamp.cpp abi/trace.cpp abi/transfer.cpp)

set(algorithm_kernels algorithm/device/kernels.cpp)
if(APSE_HAS_HIPCC)
  find_path(APSE_ROCPRIM_INCLUDE_DIR rocprim/rocprim.hpp HINTS ${APSE_HIP_INCLUDE_DIR})
  if(NOT APSE_ROCPRIM_INCLUDE_DIR)
    message(WARNING "Apse: without rocPRIM, reduce, scan and sort will go through the host")
    set(algorithm_kernels "")
  endif()
endif()
apse_embed_image(algorithm "${algorithm_kernels}")
apse_embed_image(atomic atomic/atomic_device.cpp)
apse_embed_image(collective collective/collective_device.cpp)
apse_embed_image(copy stream/copy_device.cpp)
apse_embed_image(pack transfer/pack_device.cpp)

# GCC comes with libbacktrace. Without it, traces have addresses in place of source lines.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES backtrace)
check_symbol_exists(backtrace_pcinfo backtrace.h APSE_HAS_BACKTRACE)
if(APSE_HAS_BACKTRACE)
  target_link_libraries(apse_objects PUBLIC backtrace)
  set_property(SOURCE trace/source_lines.cpp TARGET_DIRECTORY apse_objects
    APPEND PROPERTY COMPILE_DEFINITIONS APSE_HAS_BACKTRACE)
endif()
