# Which rate suits GRPO? Each is scored on validation tasks, beside no memory and the warm start.
base: {shown: actions, eval_split: validation, eval_tasks: 100, eval_orders: 1}
arms:
  bank: {method: none, bank_tasks: 300, eval_tasks: 0}
  none: {method: none}
  copy: {method: copy}
  warm: {after: bank, objective: form, train_steps: 100}
  trained_3e-4: &trained {after: warm, objective: grpo, train_steps: 25, lr: 3e-4}
  trained_1e-3: {<<: *trained, lr: 1e-3}
seeds: [0]
