// Under LD_AUDIT, this keeps the dynamic linker from finding the library that TRAINC_SIM_HIDDEN
// names, in whichever folders the machine has it.

#include <link.h>

#include <cstdlib>
#include <cstring>

unsigned la_version(unsigned version) { return version; }

char *la_objsearch(const char *name, uintptr_t * /*cookie*/, unsigned /*stage*/) {
  const char *hidden = std::getenv("TRAINC_SIM_HIDDEN");
  return hidden && std::strstr(name, hidden) ? nullptr : const_cast<char *>(name);
}
