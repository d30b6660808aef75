# Does every path work? A small bank, a short warm start, a few rounds of GRPO and a short stream.
base:
  {shown: actions, eval_split: validation, eval_tasks: 20, eval_orders: 1, eval_batch: 5,
   train_tasks: 100}
arms:
  none: {method: none, bank_tasks: 40}
  copy: {method: copy}
  warm: {after: none, objective: form, train_steps: 30}
  trained: {after: warm, objective: grpo, train_steps: 5, lr: 3e-4}
seeds: [0]
