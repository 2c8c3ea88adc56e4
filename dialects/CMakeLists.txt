add_subdirectory(nn)
add_subdirectory(dist)
add_subdirectory(rt)
add_subdirectory(fp8)
