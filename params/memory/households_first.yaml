# The first design: two commands for each thing, and a shorter training on all tasks.
section: households_first
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_tasks: 200}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy, eval_tasks: 0}
  none: {method: none}
  raw: {method: raw}
  copy: {method: copy}
  merge: {method: merge}
  told_the_rule: {method: merge, merge_by: first_word}
  prompted: {}
  warm: {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3}
  trained:
    {after: warm, objective: grpo, train_steps: 60, batch_size: 16, lr: 7e-4, one_try: true,
     skip_flat_groups: true}
seeds: [0]
