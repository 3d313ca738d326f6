find_package(doctest REQUIRED)
find_package(${qt} REQUIRED COMPONENTS Network Test)

add_library(runner OBJECT main.cpp)
target_link_libraries(runner PUBLIC doctest::doctest ${qt}::Widgets)

add_executable(dsr_tests
  attributes_test.cpp camera_test.cpp copies_test.cpp graph_test.cpp signals_test.cpp transforms_test.cpp
  types_test.cpp viewer_test.cpp)
set_target_properties(dsr_tests PROPERTIES AUTOMOC ON UNITY_BUILD OFF)
target_precompile_headers(dsr_tests PRIVATE <dsr/gui/dsr_gui.h> <doctest/doctest.h>)
target_compile_definitions(dsr_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS WORLD_FILE="${CMAKE_CURRENT_SOURCE_DIR}/world.json")
target_link_libraries(dsr_tests runner dsr_gui shmgraph ${qt}::Test ${qt}::Network)
