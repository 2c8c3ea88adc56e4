add_subdirectory(nn)
