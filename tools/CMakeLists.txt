add_subdirectory(driver)

add_executable(trainc trainc.cpp)
target_link_libraries(trainc PRIVATE trainc_driver)

add_executable(trainc-opt trainc-opt.cpp)
target_link_libraries(trainc-opt PRIVATE trainc_compiler)
