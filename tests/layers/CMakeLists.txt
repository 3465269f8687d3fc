add_test(NAME layers.IncludesPointDownwards
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.sh ${PROJECT_SOURCE_DIR})
add_test(NAME layers.PlantedIncludesAreCaught COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_planted.sh)
