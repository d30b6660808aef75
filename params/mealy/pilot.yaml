# What deserves scaling? The four objectives at H=16.
base: {length: 16, final_steps: 150, decay_steps: 150}
arms:
  final_only: {}
  all_prefix: {objective: all_prefix}
  sampled_prefix: {objective: sampled_prefix}
  matched_exit: {budget: matched_exit}
seeds: [0, 1, 2]
