# Other machines, and attempts at longer traces, at H=16. sampled_prefix is the pilot's own run.
section: controls
base: {length: 16, final_steps: 150, decay_steps: 150, objective: sampled_prefix}
arms:
  sampled_prefix: {}
  mixed_sizes:
    after: sampled_prefix
    objective: all_prefix
    states: [4, 6, 8]
    inputs: [2, 4]
    first_length: 2
    final_steps: 300
    decay_steps: 300
    eval_length_factors: [1]
  permutations: {permutation: true, interventions: true}
  trained_longer: {after: sampled_prefix, first_length: 16, final_steps: 600, decay_steps: 600}
  scaled_attention: {length_scaling: true}
  window_1: {window: 1, eval_length_factors: [1, 2, 4]}
  waiting: {wait_factor: 3, eval_length_factors: [1, 2, 4], seeds: [0]}  # Slow, and it stalls.
  window_1_waiting: {window: 1, wait_factor: 3, eval_length_factors: [1, 2, 4]}
seeds: [0, 1, 2]
