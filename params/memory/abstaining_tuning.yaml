# Thresholds for the rules, and the curator that abstains, in validation houses.
section: abstaining_tuning
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_split: validation, eval_tasks: 0}
arms:
  bank: {method: none, bank_tasks: 1440, banks: 12, bank_method: copy}
  lessons:
    {after: bank, objective: hindsight, abstains: true, train_steps: 300, batch_size: 8, lr: 2e-3}
  abstaining: {<<: &streamed {eval_tasks: 100, eval_orders: 6, step_limit: 4}, after: lessons}
  told_the_rule: {<<: *streamed, method: merge, merge_by: first_word}
  copy: &copy {<<: *streamed, method: copy}
  copy_0.8: {<<: *copy, least_match: 0.8}
  copy_1.2: {<<: *copy, least_match: 1.2}
  copy_1.6: {<<: *copy, least_match: 1.6}
seeds: [0]
