# The source's own comparisons, in the households. Whatever learns gets the curator's rounds and rates.
# `bank`, `form` and `grpo` are those of households.yaml.
section: comparisons
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_split: unseen, eval_tasks: 0, eval_orders: 1, precision: float32}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy}
  form: &form {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3}
  grpo: &grpo
    {after: form, objective: grpo, train_steps: 100, batch_size: 16, lr: 1e-3, kl_weight: 0.02,
     train_tasks: 3000, train_family: two things, one_try: true, skip_flat_groups: true}
  skills_form: {<<: *form, method: skills}
  skills_grpo: {<<: *grpo, after: skills_form, method: skills}
  no_task_form: {<<: *form, reads_task: false}
  no_task_grpo: {<<: *grpo, after: no_task_form, reads_task: false}
  no_traces_form: {<<: *form, retrieved: 0}
  no_traces_grpo: {<<: *grpo, after: no_traces_form, retrieved: 0}

  trained: {<<: &streamed {eval_tasks: 200, step_limit: 4}, after: grpo}
  no_task: {<<: *streamed, after: no_task_grpo, reads_task: false}
  no_traces: {<<: *streamed, after: no_traces_grpo, retrieved: 0}
  skills_trained: {<<: *streamed, after: skills_grpo, method: skills}
  prompted: {<<: *streamed, seeds: 0}
  strategies: {<<: *streamed, method: strategies, seeds: 0}
  procedures: {<<: *streamed, method: procedures, seeds: 0}
  copy: {<<: *streamed, method: copy, seeds: 0}
  none: {<<: *streamed, method: none, seeds: 0}
seeds: [0, 1, 2]
