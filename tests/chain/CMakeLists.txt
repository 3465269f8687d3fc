apse_test_program(apse-chain-tests batch_test.cpp continuation_test.cpp future_test.cpp graph_test.cpp)
apse_kernels(apse-chain-tests kernels.cpp)

apse_backend_tests(chain apse-chain-tests 1 4)
