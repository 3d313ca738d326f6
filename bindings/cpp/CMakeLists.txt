cmake_minimum_required(VERSION 3.20)
project(dsr VERSION 1.0.0 LANGUAGES CXX)

include(CMakePackageConfigHelpers)
include(cmake/generate_tags.cmake)

set(DSR_QT "" CACHE STRING "Qt's major version, 5 or 6. Empty takes the newest that is installed")
option(DSR_TESTS "Build the tests, with the sanitizers and with warnings as errors")

if(NOT DSR_QT)
  find_package(QT NAMES Qt6 Qt5 REQUIRED COMPONENTS Core)
  set(DSR_QT ${QT_VERSION_MAJOR})
endif()
set(qt Qt${DSR_QT})
find_package(${qt} REQUIRED COMPONENTS Core Widgets)
find_package(Eigen3 3.3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

set(c_dir ${PROJECT_SOURCE_DIR}/../c)
add_library(shmgraph SHARED IMPORTED)
set_target_properties(shmgraph PROPERTIES
  IMPORTED_LOCATION ${c_dir}/build/libshmgraph.so INTERFACE_INCLUDE_DIRECTORIES ${c_dir}/include)

set(generated ${PROJECT_BINARY_DIR}/include)
dsr_generate_tags(${PROJECT_SOURCE_DIR}/../dsr/vocabulary.tsv ${generated}/dsr/core/types/type_checking)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_INSTALL_RPATH $ORIGIN)
# Qt's and Eigen's headers are most of the work, so each target reads them once.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(-Wall -Wextra -Wpedantic -fno-semantic-interposition)
if(DSR_TESTS)
  add_compile_options(-Werror -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

add_library(dsr_core SHARED
  src/core/c_interface.cpp src/core/common_types.cpp src/core/stores.cpp src/core/type_checker.cpp
  src/core/user_types.cpp)
target_compile_features(dsr_core PUBLIC cxx_std_20)
target_include_directories(dsr_core PRIVATE src
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${generated}>" $<INSTALL_INTERFACE:include>)
target_link_libraries(dsr_core PRIVATE shmgraph)

add_library(dsr_api SHARED
  src/api/camera.cpp src/api/dsr_graph.cpp src/api/nodes_and_edges.cpp src/api/signal_pump.cpp src/api/transforms.cpp
  include/dsr/api/dsr_graph.h include/dsr/api/dsr_inner_eigen_api.h include/dsr/api/dsr_rt_api.h)
target_include_directories(dsr_api PRIVATE src)
target_link_libraries(dsr_api PUBLIC dsr_core ${qt}::Core Eigen3::Eigen Threads::Threads PRIVATE shmgraph)

add_library(dsr_gui SHARED
  src/gui/dsr_gui.cpp src/gui/qscene_2d_viewer.cpp
  include/dsr/gui/dsr_gui.h include/dsr/gui/viewers/qscene_2d_viewer/qscene_2d_viewer.h)
target_include_directories(dsr_gui PRIVATE src)
target_link_libraries(dsr_gui PUBLIC dsr_api ${qt}::Widgets PRIVATE shmgraph)
set_target_properties(dsr_api dsr_gui PROPERTIES AUTOMOC ON)

# An agent that was built against DSR itself must fail to start, not run against another layout of Node.
set_target_properties(dsr_core dsr_api dsr_gui PROPERTIES SOVERSION shmgraph${PROJECT_VERSION_MAJOR}-qt${DSR_QT})

add_executable(dsr_bench EXCLUDE_FROM_ALL bench/bench.cpp)
target_link_libraries(dsr_bench dsr_api)

if(DSR_TESTS)
  add_subdirectory(tests)
endif()

install(TARGETS dsr_core dsr_api dsr_gui EXPORT dsr LIBRARY DESTINATION lib)
install(DIRECTORY include/dsr ${generated}/dsr DESTINATION include)
install(EXPORT dsr NAMESPACE dsr:: FILE dsr-targets.cmake DESTINATION lib/cmake/dsr)
configure_file(cmake/dsr-config.cmake.in dsr-config.cmake @ONLY)
write_basic_package_version_file(dsr-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dsr-config.cmake ${PROJECT_BINARY_DIR}/dsr-config-version.cmake
  DESTINATION lib/cmake/dsr)

function(install_pkg_config library description requires)
  configure_file(cmake/library.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION lib/pkgconfig)
endfunction()
install_pkg_config(dsr_core "DSR's nodes, edges and attributes" "")
install_pkg_config(dsr_api "DSR's graph, transforms and cameras" "dsr_core ${qt}Core eigen3")
install_pkg_config(dsr_gui "DSR's viewer" "dsr_api ${qt}Widgets")
