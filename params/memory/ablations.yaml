# Write-time baselines, and one change at a time. The training arms are the stored ones of main.
section: ablations
base: {shown: actions, judge_bar: -0.4, reply_tokens: 32, eval_tasks: 300, eval_orders: 1}
arms:
  bank: {method: none, bank_tasks: 200, step_limit: 12, eval_tasks: 0}
  warm: &form
    {after: bank, objective: form, train_steps: 100, batch_size: 8, lr: 2e-3, cold_share: 0.6,
     eval_tasks: 0}
  trained: &grpo
    {after: warm, objective: grpo, train_steps: 80, batch_size: 16, lr: 4e-4, cold_share: 0.6,
     one_try: true, skip_flat_groups: true}
  none: {method: none}
  copy: {method: copy}

  strategies: {method: strategies}
  procedures: {method: procedures}
  skills: &skills {method: skills, reply_tokens: 44}
  skills_warm: {<<: [*skills, *form], cold_share: 0}
  skills_trained: {<<: [*skills, *grpo], after: skills_warm, cold_share: 0}

  no_task: {after: trained, reads_task: false}
  no_traces: {after: trained, retrieved: 0}
  five_traces: {after: trained, retrieved: 5}
  summaries: {after: trained, summaries: true}
  all_traces_labelled: {<<: *grpo, admission: all}
  true_reward_admits: {<<: *grpo, admission: reward}
  warm_bank: {<<: *grpo, start_from_bank: true}
  longer: {<<: *grpo, after: trained, train_steps: 15}
  longer_refreshed: {<<: *grpo, after: trained, train_steps: 15, bank_tasks: 200}

  unseen_none: {method: none, eval_split: unseen}
  unseen_copy: {method: copy, eval_split: unseen}
  unseen_trained: {<<: *grpo, eval_split: unseen}

  base_none: &base {method: none, executor: google/flan-t5-base}
  base_copy: {<<: *base, method: copy}
  base_trained: {<<: *base, method: curator, after: trained}

  coin_none: &coin {families: coin, method: none, eval_tasks: 100}
  coin_copy: {<<: *coin, method: copy}
  coin_trained: {<<: *coin, method: curator, after: trained}

  # Whatever memory does not spend, the executor may spend on further commands.
  budget_none: &budget {method: none, token_budget: 600, step_limit: 100}
  budget_raw: {<<: *budget, method: raw}
  budget_copy: {<<: *budget, method: copy}
  budget_strategies: {<<: *budget, method: strategies}
  budget_procedures: {<<: *budget, method: procedures}
  budget_skills_trained: {<<: [*skills, *budget], after: skills_trained}
  budget_trained: {<<: *budget, method: curator, after: trained}
seeds: [0]
