# Other machines, at H=16. sampled_prefix is the pilot's own run.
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
seeds: [0, 1, 2]
