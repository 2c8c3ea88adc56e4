add_subdirectory(nn)
add_subdirectory(rt)
add_subdirectory(fp8)
