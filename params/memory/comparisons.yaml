# The source's own comparisons, in the households. Whatever learns gets the curator's rounds and rates.
# `bank`, `warm` and `trained` are the stored runs of households.yaml.
section: comparisons
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_tasks: 200, eval_orders: 1}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy, eval_tasks: 0}
  warm: &form {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3, eval_tasks: 0}
  trained: &grpo
    {after: warm, objective: grpo, train_steps: 60, batch_size: 16, lr: 7e-4, one_try: true,
     skip_flat_groups: true}
  no_task_warm: {<<: *form, reads_task: false}
  no_task: {<<: *grpo, after: no_task_warm, reads_task: false}
  no_traces_warm: {<<: *form, retrieved: 0}
  no_traces: {<<: *grpo, after: no_traces_warm, retrieved: 0}
  skills_warm: {<<: *form, method: skills}
  skills_trained: {<<: *grpo, after: skills_warm, method: skills}

  prompted: {seeds: 0}
  strategies: {method: strategies, seeds: 0}
  procedures: {method: procedures, seeds: 0}
  copy: {method: copy, seeds: 0}
  none: {method: none, seeds: 0}
seeds: [0, 1, 2]
