# A curator that imitates its bank's own wins, with no GRPO. Compare it with households.yaml.
section: hindsight
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_split: unseen, eval_tasks: 0}
arms:
  hindsight_bank: {method: none, bank_tasks: 1440, banks: 12, bank_method: copy}
  hindsight_lessons:
    {after: hindsight_bank, objective: hindsight, train_steps: 200, batch_size: 8, lr: 2e-3}
  hindsight: &streamed {after: hindsight_lessons, eval_tasks: 200, step_limit: 4}
  hindsight_wrong_traces: {<<: *streamed, wrong_traces: true}
seeds: [0, 1, 2]
