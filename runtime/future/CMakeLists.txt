target_sources(apse_objects PRIVATE
  continuations.cpp event_book.cpp poller.cpp runners.cpp ../abi/event_code.cpp ../abi/future.cpp
  ../abi/timestamp.cpp ../task/verdict.cpp ../task/verdicts.cpp)
