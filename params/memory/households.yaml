# Where things belong is drawn anew for each stream and each training bank, so only a bank can know.
# An arm that learns nothing needs one seed, since only task orders vary it.
section: households
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_tasks: 200}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy, eval_tasks: 0}
  none: {method: none, seeds: 0}
  raw: {method: raw, seeds: 0}
  copy: {method: copy, seeds: 0}
  merge: {method: merge, seeds: 0}
  told_the_rule: {method: merge, merge_by: first_word, seeds: 0}
  prompted: {seeds: 0}
  warm: {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3}
  trained:
    {after: warm, objective: grpo, train_steps: 60, batch_size: 16, lr: 7e-4, one_try: true,
     skip_flat_groups: true}
  traces_withheld: {after: trained, retrieved: 0}
  wrong_traces: {after: trained, wrong_traces: true}
seeds: [0, 1, 2]
