# find_package(shmgraph) gives the target shmgraph::shmgraph. The installed tree may be moved.
if(NOT TARGET shmgraph::shmgraph)
  get_filename_component(_shmgraph_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
  add_library(shmgraph::shmgraph SHARED IMPORTED)
  set_target_properties(shmgraph::shmgraph PROPERTIES
    IMPORTED_LOCATION "${_shmgraph_prefix}/lib/libshmgraph.so.0"
    IMPORTED_SONAME libshmgraph.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_shmgraph_prefix}/include")
  unset(_shmgraph_prefix)
endif()
