// Runs the C++ snippet of the manual that is named, or exits with 77 if this build lacks it.
#include <map>
#include <string>

namespace {

std::map<std::string, void (*)()>& snippets() {
  static std::map<std::string, void (*)()> by_name;
  return by_name;
}

}  // namespace

bool list(const char* name, void (*run)()) { return snippets().emplace(name, run).second; }

int main(int count, char** arguments) {
  if (count != 2 || !snippets().contains(arguments[1])) return 77;
  snippets()[arguments[1]]();
}
