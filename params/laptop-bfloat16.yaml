# laptop.yaml with its large matrix products in bfloat16.
# It is for a CPU whose `lscpu` lists avx512_bf16 or amx_bf16. On any other it is slower.
extends: laptop-plain

transformer: {training: {precision: bfloat16}}
bridge: {training: {precision: bfloat16}}
your_model: {precision: bfloat16}
nli:
  training: {precision: bfloat16}
  morphology:
    pretraining: {training: {precision: bfloat16}}
    training: {precision: bfloat16}
