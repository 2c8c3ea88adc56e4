#include "tools/driver/Driver.h"

#include <vector>

int main(int argc, char **argv) {
  return trainc::driver::runTrainc(std::vector<std::string>(argv + 1, argv + argc));
}
