# One change at a time from `override`, with the main model on a sixth of its tokens.
section: ablations
base:
  {vocabulary: 512, context: 64, width: 64, mlp_width: 192, heads: 2, middle_layers: 1,
   initial_spread: 0.06, train_steps: 680, lr: 8e-3, eval_windows: 384}
arms:
  baseline: {loops: 1, update: replace, eval_loops: 1}
  override: {}
  rule_replace: {update: replace}
  rule_residual: {update: residual}
  rule_delta: {update: delta}
  reinjection: {reinject: true}
  synchronized: {sampling: synchronized, loop_weights: [0.3625, 0.2125, 0.2125, 0.2125]}
  independent: {sampling: independent}
  override_0: {override: 0}
  override_50: {override: 0.5}
  fixed_1: {sampling: fixed, loops: 1}
  fixed_2: {sampling: fixed, loops: 2}
  fixed_4: {sampling: fixed}
  one_loop: {loops: 1, pause_share: 0.5, eval_loops: 1}
  late_50: {after: one_loop}
  late_25: {after: one_loop, late_share: 0.25}
  late_conditioned: {after: one_loop, late_share: 0.25, conditioning: true}
  experts: {experts: 8, eval_loops: [1, 2, 3, 4]}
  experts_replayed: {experts: 8, replay: true, eval_loops: [1, 2, 3, 4]}
seeds: [0, 1, 2]
