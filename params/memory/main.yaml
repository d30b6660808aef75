# The headline arms. One that learns nothing needs one seed, since only task orders vary it.
base: {shown: actions, judge_bar: -0.4, reply_tokens: 32}
arms:
  # With more commands, the training bank also holds the places that are hard to find.
  bank: {method: none, bank_tasks: 200, step_limit: 12, eval_tasks: 0}
  none: {method: none, seeds: 0}
  raw: {method: raw, seeds: 0}
  copy: {method: copy, seeds: 0}
  prompted: {seeds: 0}
  warm: {after: bank, objective: form, train_steps: 100, batch_size: 8, lr: 2e-3, cold_share: 0.6}
  trained:
    {after: warm, objective: grpo, train_steps: 80, batch_size: 16, lr: 4e-4, cold_share: 0.6,
     one_try: true, skip_flat_groups: true}
  no_traces: {after: trained, retrieved: 0}
seeds: [0, 1, 2]
