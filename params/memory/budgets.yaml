# In the households, whatever memory does not spend, the executor may spend on further tries.
# The arms that train are the stored runs of comparisons.yaml.
section: budgets
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_tasks: 0, eval_orders: 1}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy}
  warm: &form {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3}
  curator_grpo: &grpo
    {after: warm, objective: grpo, train_steps: 60, batch_size: 16, lr: 7e-4, one_try: true,
     skip_flat_groups: true}
  skills_warm: {<<: *form, method: skills}
  skills_grpo: {<<: *grpo, after: skills_warm, method: skills}

  none: &streamed {method: none, eval_tasks: 100, step_limit: 16}
  raw: {<<: *streamed, method: raw}
  copy: {<<: *streamed, method: copy}
  merge: {<<: *streamed, method: merge}
  strategies: {<<: *streamed, method: strategies}
  procedures: {<<: *streamed, method: procedures}
  prompted: {<<: *streamed, method: curator}
  trained: {<<: *streamed, method: curator, after: curator_grpo}
  skills_trained: {<<: *streamed, method: skills, after: skills_grpo}
grid: {token_budget: [200, 400, 800]}
seeds: [0]
