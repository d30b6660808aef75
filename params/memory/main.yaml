# The headline arms. One that learns nothing needs one seed, since only task orders vary it.
base: {shown: actions}
arms:
  bank: {method: none, bank_tasks: 300, eval_tasks: 0}
  none: {method: none, seeds: 0}
  raw: {method: raw, seeds: 0}
  copy: {method: copy, seeds: 0}
  prompted: {seeds: 0}
  warm: {after: bank, objective: form, train_steps: 100}
  trained: {after: warm, objective: grpo, train_steps: 100, lr: 3e-4}
seeds: [0, 1, 2]
