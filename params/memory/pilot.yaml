# Which rate suits GRPO? Each is scored on validation tasks, beside no memory and the warm start.
base:
  {shown: actions, judge_bar: -0.4, reply_tokens: 32, eval_split: validation, eval_tasks: 300,
   eval_orders: 1}
arms:
  bank: {method: none, bank_tasks: 200, step_limit: 12, eval_tasks: 0}
  none: {method: none}
  copy: {method: copy}
  warm: {after: bank, objective: form, train_steps: 100, batch_size: 8, lr: 2e-3, cold_share: 0.6}
  trained_4e-4: &trained
    {after: warm, objective: grpo, train_steps: 80, batch_size: 16, lr: 4e-4, cold_share: 0.6,
     one_try: true, skip_flat_groups: true}
  trained_1e-3: {<<: *trained, lr: 1e-3}
seeds: [0]
