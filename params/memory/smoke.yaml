# Does every path work? A small bank, a short warm start, a few rounds of GRPO and a short stream.
base:
  {shown: actions, judge_bar: -0.4, reply_tokens: 32, eval_split: validation, eval_tasks: 20,
   eval_orders: 1, eval_batch: 5, train_tasks: 100}
arms:
  none: {method: none, bank_tasks: 40}
  copy: {method: copy}
  warm: {after: none, objective: form, train_steps: 30}
  trained: {after: warm, objective: grpo, train_steps: 5, lr: 4e-4, one_try: true}
seeds: [0]
