# The four objectives on the source's six sizes of machine, at H=16. Each first learns short traces
# of the smallest size, with its own objective.
section: sizes
base: {length: 4, final_steps: 150, decay_steps: 150, eval_length_factors: [1]}
arms:
  small_final_only: {}
  small_all_prefix: {objective: all_prefix}
  small_sampled_prefix: {objective: sampled_prefix}
  small_matched_exit: {budget: matched_exit, extra_loops: 2}
  final_only: &mixed
    after: small_final_only
    states: [4, 6, 8]
    inputs: [2, 4]
    length: 16
    first_length: 2
    final_steps: 300
    decay_steps: 300
  all_prefix: {<<: *mixed, after: small_all_prefix, objective: all_prefix}
  sampled_prefix: {<<: *mixed, after: small_sampled_prefix, objective: sampled_prefix}
  matched_exit: {<<: *mixed, after: small_matched_exit, budget: matched_exit, average_exits: true}
seeds: [0, 1, 2]
