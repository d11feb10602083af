// Learns three colours from noisy samples, saves the network, loads it and names new colours.
//
//   cc colours.c $(pkg-config --cflags --libs cpn) -o colours && ./colours
#include <cpn/cpn.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSamples = 300, kChannels = 3, kQueries = 3 };

static void check(cpn_status status) {
  if (status == CPN_OK) return;
  fprintf(stderr, "%s\n", cpn_last_error());
  exit(EXIT_FAILURE);
}

static bool print_epoch(const cpn_epoch* epoch, void* file) {
  fprintf(file, "epoch %d: error %.1f\n", (int)epoch->number, epoch->quantisation_error);
  return true;
}

int main(void) {
  static const char* const kNames[] = {"red", "green", "blue"};
  uint8_t pixels[kSamples][kChannels];
  int32_t labels[kSamples];
  for (int row = 0; row < kSamples; ++row) {
    labels[row] = row % kChannels;
    for (int c = 0; c < kChannels; ++c) pixels[row][c] = (c == labels[row] ? 192 : 0) + rand() % 64;
  }

  cpn_context* context;
  check(cpn_context_create(NULL, &context));
  printf("cpn %s on %s\n", cpn_version(), cpn_context_description(context));

  const cpn_pairs pairs = {.x = cpn_host_view(pixels, CPN_UINT8, kSamples, kChannels),
                           .y = cpn_host_view(labels, CPN_INT32, kSamples, 1),
                           .labels = true};
  cpn_train_options options = cpn_default_train_options();
  options.units = 6;
  options.epochs = 3;
  options.on_epoch = print_epoch;
  options.user = stdout;
  cpn_network* network;
  check(cpn_train(context, &pairs, &options, &network));
  check(cpn_save(network, "colours.safetensors"));
  cpn_network_destroy(network);

  check(cpn_load("colours.safetensors", &network));
  const float queries[kQueries][kChannels] = {{10, 20, 250}, {200, 60, 60}, {90, 180, 40}};
  const cpn_view view = cpn_host_view(queries, CPN_FLOAT32, kQueries, kChannels);
  int32_t found[kQueries];
  check(cpn_classify(network, context, &view, found, NULL));
  printf("%s %s %s\n", kNames[found[0]], kNames[found[1]], kNames[found[2]]);

  cpn_network_destroy(network);
  cpn_context_destroy(context);
  return EXIT_SUCCESS;
}
