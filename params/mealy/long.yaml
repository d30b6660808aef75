# The report's main table: main.yaml's four objectives, but each goes on at H until the default of
# 6,000 updates in all. causes.yaml finds that this is what longer traces need.
section: long
base: {final_steps: 4000, decay_steps: 2000}
arms:
  final_only: {}
  all_prefix: {objective: all_prefix}
  sampled_prefix: {objective: sampled_prefix}
  matched_exit: {budget: matched_exit, average_exits: true}
seeds: [0, 1, 2]
