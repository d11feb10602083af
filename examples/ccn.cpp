// The two cases of Islam's paper on competitive cooperative neurons, and the first one as strings.
#include "cpn/ccn.hpp"

#include <cmath>

#include "claims.hpp"

namespace {

using cpn::Matrix;
using namespace cpn::ccn;

void one_zone_recalls_three(cpn::Context& context) {
  const Matrix<float> bands = {{0.150F, 0.450F, 0.750F}};
  const Matrix<float> student = {{0.130F, 0.416F, 0.725F}};
  const Matrix<float> name = {{0.130F, NAN, NAN}};
  const Matrix<float> amplitude(1, 3, 0.20F);
  NeuronMemory memory({.zones = 3,
                       .centres = bands,
                       .free = {0.05F, {0.20F, 0.15F, 0.15F}, 0.32F},
                       .trained = {0.01F, {0.10F}, 0.18F}});
  memory.store(context, {student, amplitude});
  const Matrix<float> recalled = memory.recall(context, {name, amplitude});
  std::printf("0.130 alone recalls %.3f %.3f %.3f\n", recalled(0, 0), recalled(0, 1),
              recalled(0, 2));
  claim(recalled == student, "one zone recalls the whole vector");
}

/// Three vectors for three neurons, of which the first two start alike.
int vectors_kept(cpn::Context& context, Learners learners) {
  const Matrix<float> bands = {{.1F, .2F, .1F, .1F}, {.1F, .2F, .1F, .1F}, {.2F, .2F, .1F, .1F}};
  const Matrix<float> vectors = {{.1F, .2F, .1F, .1F}, {.2F, .2F, .1F, .1F}, {.2F, .1F, .2F, .1F}};
  const Matrix<float> amplitude(1, 4, 0.20F);
  NeuronMemory memory({.zones = 4, .centres = bands, .learners = learners});
  int kept = 0;
  for (int row = 0; row < 3; ++row) {
    const Matrix<float> vector(vectors.view().slice(row, 1));
    if (memory.size() < 3) memory.store(context, {vector, amplitude});
    kept += memory.recall(context, {vector, amplitude}) == vector ? 1 : 0;
  }
  std::printf("learners = %s keeps %d of 3 vectors\n", cpn::name_of(learners).data(), kept);
  return kept;
}

void a_name_recalls_its_record(cpn::Context& context) {
  RecordMemory memory({.zones = 3});
  memory.store(context, Matrix<Field>{{"Sarah", "Female", "4781234"}, {"Mary", "Female", "5"}});
  const Matrix<Field> record = memory.recall(context, Matrix<Field>{{"Sarah", {}, {}}});
  const std::string id(record(0, 2).value_or("unknown"));
  std::printf("Sarah's id is %s\n", id.c_str());
  claim(id == "4781234", "a name recalls its record");
}

}  // namespace

int main() {
  return run([] {
    cpn::Context context;
    one_zone_recalls_three(context);
    claim(vectors_kept(context, Learners::every) == 2, "the older rule loses a vector");
    claim(vectors_kept(context, Learners::priority) == 3, "the priority rule keeps all three");
    a_name_recalls_its_record(context);
  });
}
