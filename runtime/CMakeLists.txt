find_package(nlohmann_json REQUIRED)

add_library(trainc_manifest STATIC program/Manifest.cpp)
target_link_libraries(trainc_manifest PRIVATE nlohmann_json::nlohmann_json)
