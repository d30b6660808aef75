# The four objectives at H=32, and holding: gates on the sampled-prefix model as it is, and after
# it has been trained to be held.
arms:
  final_only: {interventions: true}
  all_prefix: {objective: all_prefix, interventions: true}
  sampled_prefix: {objective: sampled_prefix, interventions: true}
  matched_exit: {budget: matched_exit, average_exits: true, interventions: true}
seeds: [0, 1, 2]
