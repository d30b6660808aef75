# In the households, whatever memory does not spend, the executor may spend on further tries.
# The arms that train have the recipes of households.yaml and comparisons.yaml.
section: budgets
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_split: unseen, eval_tasks: 0, eval_orders: 1, precision: bfloat16}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy}
  form: &form {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3}
  grpo: &grpo
    {after: form, objective: grpo, train_steps: 100, batch_size: 16, lr: 1e-3, kl_weight: 0.02,
     train_tasks: 3000, train_family: two things, one_try: true, skip_flat_groups: true}
  skills_form: {<<: *form, method: skills}
  skills_grpo: {<<: *grpo, after: skills_form, method: skills}

  none: &streamed {method: none, eval_tasks: 100, step_limit: 16}
  raw: {<<: *streamed, method: raw}
  copy: {<<: *streamed, method: copy}
  merge: {<<: *streamed, method: merge}
  strategies: {<<: *streamed, method: strategies}
  procedures: {<<: *streamed, method: procedures}
  prompted: {<<: *streamed, method: curator}
  trained: {<<: *streamed, method: curator, after: grpo}
  skills_trained: {<<: *streamed, method: skills, after: skills_grpo}
grid: {token_budget: [200, 400, 800]}
seeds: [0]
