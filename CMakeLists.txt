# The C++ tests, and the compile database for the lint and for editors. The Makefile builds the extension itself.
cmake_minimum_required(VERSION 3.20)
project(rollup LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set_property(GLOBAL PROPERTY TARGET_MESSAGES OFF)
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_compile_definitions(_GLIBCXX_ASSERTIONS)

find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_path(LIBPQ_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql REQUIRED)
find_library(LIBPQ_LIBRARY pq REQUIRED)

if(NOT SERVER_INCLUDE_DIR)
    execute_process(COMMAND pg_config --includedir-server OUTPUT_VARIABLE SERVER_INCLUDE_DIR
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/core/*.cpp)
file(GLOB_RECURSE extension_sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS test/*.cpp)
foreach(suite support unit cluster random bench)
    file(GLOB ${suite}_sources CONFIGURE_DEPENDS test/${suite}/*.cpp)
endforeach()

add_library(support STATIC ${support_sources})
target_include_directories(support PUBLIC test)
target_include_directories(support SYSTEM PUBLIC ${LIBPQ_INCLUDE_DIR})
target_link_libraries(support PUBLIC ${LIBPQ_LIBRARY} fmt::fmt)

add_executable(unit_test ${unit_sources} ${core_sources})
target_include_directories(unit_test PRIVATE src test)
target_link_libraries(unit_test PRIVATE GTest::gtest_main fmt::fmt)

add_executable(cluster_test ${cluster_sources})
target_link_libraries(cluster_test PRIVATE support GTest::gtest_main)

add_executable(random_test ${random_sources})
target_link_libraries(random_test PRIVATE support)

add_executable(bench EXCLUDE_FROM_ALL ${bench_sources})
target_link_libraries(bench PRIVATE support)

# These files are short beside the headers that they share.
set_target_properties(support cluster_test random_test bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
set_target_properties(unit_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS unit_sources core_sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

# Writes the translation units for scripts/lint, which spends most of its time in the headers of each. A folder of tests
# is one unit. The extension's folders are dealt out to a few, so that neighbours, which may share a namespace and a
# private name, are kept apart. The library headers go first, since postgres.h must follow them.
function(write_units result)
    set(extension_units 5)
    set(sources ${ARGN})
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    set(folders "")
    set(names "")
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH folder)
        list(APPEND folders ${folder})
    endforeach()
    list(REMOVE_DUPLICATES folders)
    list(SORT folders)
    foreach(folder IN LISTS folders)
        file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR} ${folder})
        list(FIND folders ${folder} place)
        math(EXPR place "${place} % ${extension_units}")
        string(REGEX REPLACE "^src/.*" "src_${place}" name ${relative})
        string(MAKE_C_IDENTIFIER ${name} name)
        list(APPEND names ${name})
        file(GLOB files ${folder}/*.*)
        foreach(path IN LISTS files)
            file(STRINGS ${path} includes REGEX "^#include <([a-z_]+|(boost|fmt)/.*)>$")
            list(JOIN includes "\n" includes)
            string(APPEND libraries_of_${name} "${includes}\n")
            if(path IN_LIST sources)
                string(APPEND sources_of_${name} "#include \"${path}\"\n")
            endif()
        endforeach()
    endforeach()
    list(REMOVE_DUPLICATES names)
    set(units "")
    foreach(name IN LISTS names)
        file(WRITE ${PROJECT_BINARY_DIR}/units/${name}.cpp "${libraries_of_${name}}${sources_of_${name}}")
        list(APPEND units ${PROJECT_BINARY_DIR}/units/${name}.cpp)
    endforeach()
    set(${result} ${units} PARENT_SCOPE)
endfunction()

file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/units)
write_units(units ${extension_sources} ${test_sources})

# Never built: it only puts its files into the compile database.
add_library(lint OBJECT EXCLUDE_FROM_ALL ${extension_sources} ${units})
target_include_directories(lint PRIVATE src test)
target_include_directories(lint SYSTEM PRIVATE ${SERVER_INCLUDE_DIR} ${LIBPQ_INCLUDE_DIR})
target_compile_definitions(lint PRIVATE _GNU_SOURCE)
# The server dictates the parameters of hooks and SQL functions.
target_compile_options(lint PRIVATE -Wno-unused-parameter)
