# Every stage of a run in a few steps. The tests run it with a tiny random model.
base:
  {families: tidy, shown: actions, reply_tokens: 4, eval_tasks: 4, eval_orders: 1, eval_batch: 2,
   train_tasks: 4, train_steps: 2, batch_size: 2, group_size: 2, adapter_rank: 2}
arms:
  none: {method: none, bank_tasks: 10}
  warm: {after: none, objective: form, eval_tasks: 0}
  trained: {after: warm, objective: grpo}
seeds: [0]
