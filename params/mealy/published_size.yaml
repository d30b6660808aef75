# The source's sizes and number of updates, for a GPU. It has run only for a few steps on a CPU.
# The batch and the rates are ours: the source's are not among the facts that we have.
section: published_size
base:
  states: [4, 6, 8]
  inputs: [2, 4]
  width: 128
  heads: 4
  mlp_width: 512
  train_steps: 132000
  final_steps: 132000
  decay_steps: 30000
  batch_machines: 32
  lr: 5e-4
  muon_lr: 2e-3
  log_every: 500
  interventions: true
arms:
  final_only: {}
  all_prefix: {objective: all_prefix}
  sampled_prefix: {objective: sampled_prefix}
  matched_exit: {budget: matched_exit}
  progressive: {budget: progressive}
  slack_4: {budget: slack, extra_loops: 4}
  slack_8: {budget: slack}
  jitter_8: {budget: jitter}
  random_2x: {budget: random_2x}
  double: {budget: double}
  wide: {objective: sampled_prefix, width: 512, mlp_width: 2048, layers: 4, batch_machines: 16}
seeds: [0, 1, 2]
