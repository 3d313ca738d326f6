# The part that a generator writes.
find_package(dsr REQUIRED)

set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTOUIC ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/bin)

include(CMakeListsSpecific.txt)

add_executable(observer main.cpp genericworker.cpp mainUI.ui ${SOURCES})
target_link_libraries(observer ${LIBS})
