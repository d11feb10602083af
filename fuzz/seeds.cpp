// Writes small valid inputs for each harness into a folder of its name, under the one given.
// Models come from the tests' fixtures.
#include <zlib.h>

#include <fstream>
#include <string>

#include "io/formats.hpp"

namespace {

using namespace std::string_literals;

/// Writes the content plain and gzipped, each with the harness's byte of options after it.
void write(const std::filesystem::path& folder, const std::string& content, char options = 0) {
  static int count = 0;
  std::filesystem::create_directories(folder);
  const std::string path = folder / ("seed-" + std::to_string(count++));
  std::ofstream(path, std::ios::binary) << content << options;
  gzFile packed = gzopen((path + ".gz").c_str(), "wb0");
  gzwrite(packed, content.data(), content.size());
  gzclose(packed);
  std::ofstream(path + ".gz", std::ios::binary | std::ios::app) << options;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::filesystem::path root = argv[1];

  const std::string floats =
      cpn::detail::npy_header(cpn::DType::float32, {2, 3, 2}) + std::string(48, '?');
  write(root / "array", floats);
  write(root / "array", std::string(floats).replace(floats.find("False"), 5, "True "));
  write(root / "array",
        std::string(floats).replace(floats.find("'<f4', "), 7, "'>f16',") + std::string(144, '?'));
  write(root / "array", cpn::detail::npy_header(cpn::DType::uint8, {0}));
  write(root / "array", "\0\0\x0B\2\0\0\0\2\0\0\0\1abcd"s);
  write(root / "array", "\1\0\0\0abcd\1\0\0\0efgh"s, 1);
  write(root / "array", "\2\0\0\0xy\2\0\0\0zw"s, 3);

  for (const char* text : {
           "a,b,c\n1.5,-2e3,x\nNA,4,\"y,\"\"\n\"\n,,\n5,\"1,234.5\",z\n",
           "\xEF\xBB\xBFsep=;\r\na;b;;,,\r\n1,5;-200;;,\r\n1.000,5;\u22123;;\r\n;;;,\r\n",
           "Title\n\n\"a\" \"b\"\n\"1\" 5 2\n# note\n\"2\" 3 inf\n",
           "# a\tb\n1\t2\n3\t<4\n",
           ",0,1,2\n0,5,3,4\n1,6,1,9\n",
           "n|a|b\n|mm|kg\nx|1|2\ny|2|3\nTotal|3|5\n",
           "a\r1\r\r16777217\r",
       }) {
    write(root / "csv_table", text);
    write(root / "data_table", text);
    write(root / "data_table", text, '\xE0');
  }
}
