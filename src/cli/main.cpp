#include "cli/cli.hpp"

int main(int argc, char** argv) { return cpn::cli::run(argc, argv); }
