/* How a kernel has an element's owner read, write or update it. For C, C++, CUDA and HIP.
 *
 * The kernel posts requests in a ring of page-locked slots. While it runs, a thread of the runtime
 * takes them out in order, and sends them to their owners in batches. <apse/global_view.h> says
 * when a view needs this.
 */
#ifndef APSE_REQUEST_H
#define APSE_REQUEST_H

#include <apse/base.h>
#include <apse/divisor.h>

#include <sched.h>

enum {
  APSE_REQUEST_LOAD = 0,
  APSE_REQUEST_STORE = 1,
  /* The rest are atomic, and for 4 or 8 bytes. */
  APSE_REQUEST_ADD = 2,
  APSE_REQUEST_MIN = 3,
  APSE_REQUEST_MAX = 4,
  APSE_REQUEST_AND = 5,
  APSE_REQUEST_OR = 6,
  APSE_REQUEST_XOR = 7,
  APSE_REQUEST_COMPARE_SWAP = 8
};
enum { APSE_WORD_UNSIGNED = 0, APSE_WORD_SIGNED = 1, APSE_WORD_REAL = 2 };

typedef struct apse_request {
  uint64_t address; /**< At the owner, and aligned to `bytes`. */
  uint64_t value;   /**< In its low bytes. A reply replaces it by what the word held. */
  uint64_t expected;
  uint32_t route; /**< See apse_global_route(). It has 22 bits. */
  uint8_t operation;
  uint8_t bytes; /**< 1, 2, 4 or 8. */
  uint8_t kind;  /**< Of word. */
  uint8_t wants_reply;
} apse_request;

/** The rest of a request, as the fields of a word. These are their lowest bits. */
enum {
  APSE_TAG_LAP = 0, /**< 1 in the first use of a slot, and then 0 and 1 in turn. */
  APSE_TAG_WANTS_REPLY = 1,
  APSE_TAG_LOG_BYTES = 2,
  APSE_TAG_KIND = 4,
  APSE_TAG_OPERATION = 6,
  APSE_TAG_ROUTE = 10
};

APSE_INLINE uint32_t apse_request_tag(const apse_request* request, uint64_t lap) {
  const uint32_t log_bytes = request->bytes == 8 ? 3U : request->bytes / 2U;
  return (uint32_t)(~lap & 1) | (request->wants_reply != 0 ? 1U : 0U) << APSE_TAG_WANTS_REPLY |
         log_bytes << APSE_TAG_LOG_BYTES | (uint32_t)request->kind << APSE_TAG_KIND |
         (uint32_t)request->operation << APSE_TAG_OPERATION | request->route << APSE_TAG_ROUTE;
}

/** What the runtime tells the kernel, in page-locked memory. */
typedef struct apse_request_progress {
  uint64_t done;   /**< So many requests have taken effect, and have their replies in `values`. */
  uint32_t failed; /**< Not 0 once waiting is no use. */
} apse_request_progress;

/**
 * In the memory of the kernel's own place. A kernel has one. Each field of the slots is an array of
 * its own, so that a warp's requests cross the link together.
 */
typedef struct apse_request_queue {
  uint64_t tickets;    /**< Counts the requests. They use the slots in turn. */
  uint64_t done;       /**< A copy of the progress, which spares the link a GPU's polls. */
  uint32_t is_copying; /**< 1 while a thread refreshes that. */
  uint32_t has_news;   /**< Likewise a copy: whether the loop has failed, or `inbox` has work. */
  uint32_t log_slot_count;
  uint32_t* laps; /**< Beside the queue: how many threads have finished with each slot. */

  /* These are page-locked. A request is posted by its tag. */
  apse_request_progress* progress;
  uint32_t* tags;
  uint64_t* addresses;
  uint64_t* values;
  uint64_t* expected;
  void* inbox; /**< Others' requests for this card, or null. Its first word is 0 if none waits. */
} apse_request_queue;

/* NOLINTBEGIN(readability-non-const-parameter): the built-ins write them */

/* On a GPU, what a word announces is visible only after apse_request_acquire(). */
#if defined(__CUDA_ARCH__)
#define APSE_REQUEST_PEEK(type, word) (*(const volatile type*)(word))
#elif defined(__HIP_DEVICE_COMPILE__)
#define APSE_REQUEST_PEEK(type, word) __atomic_load_n(word, __ATOMIC_RELAXED)
#else
#define APSE_REQUEST_PEEK(type, word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#endif

APSE_INLINE uint64_t apse_request_peek(const uint64_t* word) {
  return APSE_REQUEST_PEEK(uint64_t, word);
}

APSE_INLINE void apse_request_acquire(int is_from_host) {
  (void)is_from_host;
#if defined(__CUDA_ARCH__)
  is_from_host != 0 ? __threadfence_system() : __threadfence();
#elif defined(__HIP_DEVICE_COMPILE__)
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

/** Writes a word behind the thread's earlier accesses, for its own place or also for the host. */
APSE_INLINE void apse_request_publish(uint32_t* word, uint32_t value, int is_for_host) {
#ifdef __CUDA_ARCH__
  is_for_host != 0 ? __threadfence_system() : __threadfence();
  *(volatile uint32_t*)word = value;
#else
  (void)is_for_host;
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
#endif
}

/** Whether `count` requests are done. One thread of a GPU at a time asks the host. */
APSE_INLINE int apse_request_are_done(apse_request_queue* queue, uint64_t count) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  if (apse_request_peek(&queue->done) >= count) return 1;
  if (APSE_REQUEST_PEEK(uint32_t, &queue->is_copying) != 0) return 0;
#ifdef __CUDA_ARCH__
  if (atomicExch(&queue->is_copying, 1U) != 0) return 0;
#else
  if (__atomic_exchange_n(&queue->is_copying, 1U, __ATOMIC_ACQUIRE) != 0) return 0;
#endif
  const uint64_t done = apse_request_peek(&queue->progress->done);
  const uint32_t failed = APSE_REQUEST_PEEK(uint32_t, &queue->progress->failed);
  const uint64_t offer = queue->inbox ? apse_request_peek((const uint64_t*)queue->inbox) : 0;
  apse_request_acquire(1);
  *(volatile uint32_t*)&queue->has_news = failed != 0 || offer != 0 ? 1 : 0;
#ifdef __CUDA_ARCH__
  atomicMax((unsigned long long*)&queue->done, done);
#else
  __atomic_store_n(&queue->done, done, __ATOMIC_RELEASE);
#endif
  apse_request_publish(&queue->is_copying, 0, 0);
#else
  const uint64_t done = __atomic_load_n(&queue->progress->done, __ATOMIC_ACQUIRE);
#endif
  return done >= count ? 1 : 0;
}

/** Whether to ask the host. If all of a GPU's threads did, their reads would clog the link. */
APSE_INLINE int apse_request_has_news(const apse_request_queue* queue) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  return APSE_REQUEST_PEEK(uint32_t, &queue->has_news) != 0 ? 1 : 0;
#else
  (void)queue;
  return 1;
#endif
}

/**
 * Pauses for the n-th time, and returns whether to go on waiting. A GPU's pauses grow from 2 to 16
 * microseconds. It gives up after a minute or two.
 */
APSE_INLINE int apse_request_pause(uint32_t n) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  for (uint32_t naps = n < 48 ? 1U << n / 16 : 8; naps > 0; --naps) {
#if defined(__HIP_DEVICE_COMPILE__)
    __builtin_amdgcn_s_sleep(64);
#elif __CUDA_ARCH__ >= 700
    __nanosleep(2000);
#else
    for (const long long start = clock64(); clock64() - start < 3000;) {
    }
#endif
  }
  return n < UINT32_C(1) << 22 ? 1 : 0;
#else
  (void)n;
  sched_yield();
  return 1;
#endif
}

/* NOLINTEND(readability-non-const-parameter) */

/** As apse_request_send(). Unless `serve` is null, a long wait calls it now and then. */
APSE_INLINE int apse_request_send_or_serve(uint64_t queue_address, apse_request* request,
                                           void (*serve)(void* inbox)) {
  apse_request_queue* const queue = (apse_request_queue*)(uintptr_t)queue_address;
#ifdef __CUDA_ARCH__
  /* Each lane takes its own. A shuffle could leave one waiting for ever while other lanes pause. */
  const unsigned lanes = __activemask();
  const uint64_t ticket = atomicAdd((unsigned long long*)&queue->tickets, 1);
#else
  const uint64_t ticket = __atomic_fetch_add(&queue->tickets, 1, __ATOMIC_RELAXED);
#endif
  enum { POSTING, WAITING, DONE, FAILED } step = POSTING;
  const uint64_t slot_count = UINT64_C(1) << queue->log_slot_count;
  const uint64_t slot = ticket & (slot_count - 1);
  const uint32_t lap = (uint32_t)(ticket >> queue->log_slot_count);
  uint32_t* const failed = &queue->progress->failed;
  uint64_t awaited = ticket < slot_count ? 0 : ticket - slot_count + 1;
  /* All steps are in one loop, since the lanes of a warp may be unable to leave it one by one. */
  for (uint32_t pauses = 0; step == POSTING || step == WAITING;) {
    if (apse_request_are_done(queue, awaited) == 0 ||
        (step == POSTING && APSE_REQUEST_PEEK(uint32_t, &queue->laps[slot]) != lap)) {
      const int is_hopeless = apse_request_pause(++pauses) == 0 ? 1 : 0;
      if (is_hopeless != 0) apse_request_publish(failed, 1, 1);
      if (is_hopeless == 0 && (pauses % 64 != 0 || apse_request_has_news(queue) == 0)) continue;
      if (APSE_REQUEST_PEEK(uint32_t, failed) != 0) step = FAILED;
      if (serve && queue->inbox) serve(queue->inbox); /* NOLINT(*-implicit-bool-conversion) */
    } else if (step == POSTING) {
      queue->addresses[slot] = request->address;
      if (request->operation != APSE_REQUEST_LOAD) queue->values[slot] = request->value;
      if (request->operation == APSE_REQUEST_COMPARE_SWAP)
        queue->expected[slot] = request->expected;
      apse_request_publish(&queue->tags[slot], apse_request_tag(request, lap), 1);
      awaited = ticket + 1;
      step = request->wants_reply != 0 ? WAITING : DONE;
    } else {
      apse_request_acquire(0);
      request->value = *(const volatile uint64_t*)&queue->values[slot];
      step = DONE;
    }
    if (step == DONE) apse_request_publish(&queue->laps[slot], lap + 1, 0);
  }
#ifdef __CUDA_ARCH__
  __syncwarp(lanes); /* They have paused apart, and their next requests travel better together. */
#endif
  return step == DONE ? 1 : 0;
}

/**
 * Returns once the request is posted, or if it wants a reply, with that. One thread's requests for
 * one word take effect in its order. Returns 0 if the loop has failed, and the kernel must halt.
 */
APSE_INLINE int apse_request_send(uint64_t queue_address, apse_request* request) {
  return apse_request_send_or_serve(queue_address, request, NULL); /* NOLINT(*-use-nullptr) */
}

#undef APSE_REQUEST_PEEK

#endif
