# The other loop budgets, at the pilot's size. Its final_only and matched_exit are their baselines.
section: budgets
base: {length: 16, final_steps: 150, decay_steps: 150, train_steps: 3500, eval_length_factors: [1]}
arms:
  slack_4: {budget: slack, extra_loops: 4}
  slack_8: {budget: slack}
  jitter_8: {budget: jitter}
  random_2x: {budget: random_2x}
  double: {budget: double}
  progressive: {budget: progressive}
seeds: [0, 1, 2]
