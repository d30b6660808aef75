# Four recipes and two limits on commands, on validation streams. households.yaml takes two_things.
section: households_tuning
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_split: validation, eval_tasks: 0}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy}
  form: {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3}
  first_grpo: &grpo
    {after: form, objective: grpo, train_steps: 60, batch_size: 16, lr: 7e-4, one_try: true,
     skip_flat_groups: true}
  more_kl_grpo: {<<: *grpo, train_steps: 40, kl_weight: 0.1}
  most_kl_grpo: {<<: *grpo, train_steps: 40, kl_weight: 0.2, lr: 1.5e-3}
  two_things_grpo:
    {<<: *grpo, train_steps: 100, lr: 1e-3, kl_weight: 0.02, train_tasks: 3000,
     train_family: two things}

  first: &streamed {after: first_grpo, eval_tasks: 200, step_limit: 4}
  more_kl: {<<: *streamed, after: more_kl_grpo}
  most_kl: {<<: *streamed, after: most_kl_grpo}
  two_things: {<<: *streamed, after: two_things_grpo}
  copy: {method: copy, eval_tasks: 200, step_limit: 4}
  six_commands_first: {<<: *streamed, step_limit: 6}
  six_commands_copy: {method: copy, eval_tasks: 200, step_limit: 6}
seeds: [0]
