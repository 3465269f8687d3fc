target_sources(apse_objects PRIVATE
  abi/base.cpp abi/event.cpp abi/guard.cpp abi/info.cpp abi/image.cpp abi/init.cpp abi/launch.cpp abi/memory.cpp
  abi/scheduler.cpp abi/stream.cpp abi/task.cpp abi/transfer.cpp
  config/settings.cpp
  diag/last_error.cpp
  launch/argument_ring.cpp launch/checks.cpp launch/halts.cpp launch/image.cpp launch/kernel.cpp
  launch/launcher.cpp launch/marshaller.cpp launch/reduction.cpp launch/references.cpp
  launch/built_in_kernel.cpp
  abi/loop.cpp launch/fiber.cpp launch/team.cpp
  memory/block.cpp memory/cache.cpp memory/foreign_ranges.cpp memory/free_ranges.cpp
  memory/heap.cpp memory/pool.cpp memory/pools.cpp memory/slabs.cpp
  memory/descriptors.cpp memory/sorted_pairs.cpp
  process/backend_choice.cpp process/background.cpp process/coforall.cpp process/lifecycle.cpp
  process/runtime.cpp process/task.cpp process/task_handle.cpp
  process/job.cpp remote/inquiry.cpp remote/services.cpp
  abi/remote.cpp remote/execution.cpp remote/functions.cpp
  process/allocation.cpp remote/accessible.cpp remote/cargo.cpp remote/endpoint.cpp
  remote/far_pools.cpp remote/transfer_services.cpp remote/transfers.cpp
  task/native_streams.cpp task/stream.cpp task/stream_pool.cpp task/task_threads.cpp task/timeline.cpp
  topology/card_division.cpp topology/card_share.cpp topology/cpu_quota.cpp topology/cpu_set.cpp
  topology/even_assignment.cpp topology/machine.cpp topology/staging_teams.cpp
  topology/topology.cpp
  transfer/box.cpp transfer/box_routes.cpp transfer/box_walk.cpp transfer/copier.cpp
  transfer/fill.cpp transfer/outbox.cpp transfer/pack_image.cpp transfer/pack_kernel.cpp transfer/turn.cpp
  transfer/strided.cpp)

apse_embed_image(pack transfer/pack_device.cpp transfer/pack_image.cpp)

target_sources(apse_objects PRIVATE abi/backend.cpp)
add_subdirectory(algorithm)
add_subdirectory(remote/mapped)
add_subdirectory(atomic)
add_subdirectory(collective)
add_subdirectory(future)
add_subdirectory(diag)
add_subdirectory(graph)
add_subdirectory(batch)
