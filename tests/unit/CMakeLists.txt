# What needs no GPU, and is the same on every back end.
apse_test_program(apse-unit cpu_backend_test.cpp cpu_quota_test.cpp settings_test.cpp)
apse_test(unit apse-unit APSE_BACKEND=cpu)
