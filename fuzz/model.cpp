// Every kind of model. The checksum is made to match, so that the loaders' own checks are reached.
#include <cstring>
#include <iterator>
#include <random>

#include "cpn/any_model.hpp"
#include "harness.hpp"
#include "io/safetensors.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

// Random bytes seldom make a number that is both well formed and extreme, so half of the mutations
// put one in the place of a number in the header.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  constexpr std::string_view kExtremes[] = {"0",
                                            "1",
                                            "2",
                                            "-1",
                                            "4096",
                                            "65536",
                                            "16777216",
                                            "268435456",
                                            "2147483647",
                                            "4294967297",
                                            "9223372036854775807",
                                            "1e-45",
                                            "1e-7",
                                            "0.5",
                                            "3e38",
                                            "inf",
                                            "nan"};
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  const std::size_t header = std::min(text.find("]}}"), size);
  const std::size_t digit = text.find_first_of("0123456789", random() % (header + 1));
  if (random() % 2 == 0 || digit >= header) return LLVMFuzzerMutate(data, size, room);
  const std::size_t first = text.find_last_of("\"[,x", digit) + 1;
  text.replace(first, text.find_first_of("\"],x", digit) - first,
               kExtremes[random() % std::size(kExtremes)]);
  return text.copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cpn;
  const auto input = std::as_bytes(std::span(data, size));
  std::vector<std::byte> bytes(input.begin(), input.end());
  // The header's length is found too, or hardly any edit that changes it would get far.
  const std::string_view text = detail::as_text(bytes);
  if (const std::size_t last = text.find("]}}"); last != std::string_view::npos && last >= 8) {
    const std::uint64_t length = std::min(text.find_first_not_of(' ', last + 3), size) - 8;
    std::memcpy(bytes.data(), &length, sizeof(length));
  }
  detail::Safetensors::seal(bytes);

  std::optional<AnyModel> model;
  try {
    model = load_any(fuzz::file_of(bytes.data(), size));
  } catch (const FileError&) {
    return 0;
  }
  std::visit(
      []<class Model>(const Model& loaded) {
        const std::vector<std::byte> saved = loaded.to_bytes();
        fuzz::require(Model::from_bytes(saved).to_bytes() == saved,
                      "what loads can be saved again");
      },
      *model);
  return 0;
}
