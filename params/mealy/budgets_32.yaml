# The other loop budgets at the source's length. The final_only and matched_exit of main.yaml are
# their baselines, and have the same recipe.
section: budgets_32
base: {eval_length_factors: [1]}
arms:
  slack_4: {budget: slack, extra_loops: 4}
  slack_8: {budget: slack}
  jitter_8: {budget: jitter}
  random_2x: {budget: random_2x}
  double: {budget: double}
  progressive: {budget: progressive}
seeds: [0, 1, 2]
