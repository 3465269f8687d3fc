target_sources(apse_objects PRIVATE
  ../abi/algorithm.cpp algorithm_kernels.cpp element_type.cpp host_fold.cpp host_sort.cpp reduce.cpp
  scan.cpp sort.cpp workspace.cpp)
