# Where things belong is drawn anew for each stream and each training bank, so only a bank can know.
# An arm that learns nothing needs one seed, since only task orders vary it.
section: households
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_split: unseen, eval_tasks: 0}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy}
  form: {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3}
  grpo:
    {after: form, objective: grpo, train_steps: 100, batch_size: 16, lr: 1e-3, kl_weight: 0.02,
     train_tasks: 3000, train_family: two things, one_try: true, skip_flat_groups: true}

  none: {<<: &streamed {eval_tasks: 200, step_limit: 4}, method: none, seeds: 0}
  raw: {<<: *streamed, method: raw, seeds: 0}
  copy: {<<: *streamed, method: copy, seeds: 0}
  merge: {<<: *streamed, method: merge, seeds: 0}
  told_the_rule: {<<: *streamed, method: merge, merge_by: first_word, seeds: 0}
  prompted: {<<: *streamed, seeds: 0}
  warm: {<<: *streamed, after: form}
  trained: {<<: *streamed, after: grpo}
  traces_withheld: {<<: *streamed, after: grpo, retrieved: 0}
  wrong_traces: {<<: *streamed, after: grpo, wrong_traces: true}
seeds: [0, 1, 2]
