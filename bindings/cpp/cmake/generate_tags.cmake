# Writes DSR's three headers of tag types from a vocabulary of tab-separated kind, name and code.
function(dsr_generate_tags vocabulary directory)
  # DSR's tags for these give a copy. Those of other strings, vectors and arrays give a reference_wrapper.
  set(read_by_value
    agent_fsm_state agent_presence_state bt_state creation_datetime joint_buffer_q joint_buffer_stamp_off_ms
    media_descriptor media_ice_port mesh_color_rgb mesh_path mesh_texture_path object_subtype person_velocity
    rig_schema state subsystem test_string_type)
  set(types_by_code
    "std::string" "int32_t" "float" "std::vector<float>" "bool" "std::vector<uint8_t>" "uint32_t" "uint64_t" "double"
    "std::vector<uint64_t>" "std::array<float, 2>" "std::array<float, 3>" "std::array<float, 4>" "std::array<float, 6>")

  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${vocabulary})
  file(STRINGS ${vocabulary} rows REGEX "^[^#]")
  foreach(row IN LISTS rows)
    if(row MATCHES "^attr\t([A-Za-z0-9_]+)\t([0-9]+)$")
      set(name ${CMAKE_MATCH_1})
      list(GET types_by_code ${CMAKE_MATCH_2} type)
      if(name IN_LIST read_by_value OR (name MATCHES "^aff_" AND NOT name MATCHES "^aff_[xy]_pos$"))
      elseif(type MATCHES "^std::")
        set(type "std::reference_wrapper<const ${type}>")
      endif()
      string(APPEND attr_name "using ${name}_att = DSR::detail::AttributeName<\"${name}\", ${type}>;\n")
    elseif(row MATCHES "^node\t([A-Za-z0-9_]+)\t?$")
      string(APPEND node_type "using ${CMAKE_MATCH_1}_node_type = DSR::detail::NodeTypeName<\"${CMAKE_MATCH_1}\">;\n")
    elseif(row MATCHES "^edge\t([A-Za-z0-9_]+)\t?$")
      string(APPEND edge_type "using ${CMAKE_MATCH_1}_edge_type = DSR::detail::EdgeTypeName<\"${CMAKE_MATCH_1}\">;\n")
    else()
      message(FATAL_ERROR "${vocabulary}: cannot read the row '${row}'")
    endif()
  endforeach()

  foreach(kind attr_name node_type edge_type)
    set(declarations "${${kind}}")
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/tags.h.in ${directory}/dsr_${kind}.h @ONLY)
  endforeach()
endfunction()
