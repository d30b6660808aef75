# Write-time baselines, and one change at a time. The training arms are the stored ones of main.
section: ablations
base: {shown: actions, eval_tasks: 150, eval_orders: 1}
arms:
  bank: {method: none, bank_tasks: 300, eval_tasks: 0}
  warm: {after: bank, objective: form, train_steps: 100, eval_tasks: 0}
  trained: &grpo {after: warm, objective: grpo, train_steps: 100, lr: 3e-4}
  none: {method: none}
  copy: {method: copy}

  strategies: {method: strategies}
  procedures: {method: procedures}
  skills: {method: skills}
  skills_warm: {after: bank, method: skills, objective: form, train_steps: 100, eval_tasks: 0}
  skills_trained: {<<: *grpo, after: skills_warm, method: skills}

  no_task: {after: trained, reads_task: false}
  no_traces: {after: trained, retrieved: 0}
  five_traces: {after: trained, retrieved: 5}
  summaries: {after: trained, summaries: true}
  all_traces_labelled: {<<: *grpo, admission: all}
  true_reward_admits: {<<: *grpo, admission: reward}
  copy_true_reward_admits: {method: copy, admission: reward}
  warm_bank: {<<: *grpo, start_from_bank: true}
  copy_warm_bank: {after: bank, method: copy, start_from_bank: true}
  longer: {<<: *grpo, after: trained, train_steps: 25}
  longer_refreshed: {<<: *grpo, after: trained, train_steps: 25, bank_tasks: 300}

  unseen_none: {method: none, eval_split: unseen}
  unseen_copy: {method: copy, eval_split: unseen}
  unseen_trained: {<<: *grpo, eval_split: unseen}

  base_none: &base {method: none, executor: google/flan-t5-base}
  base_copy: {<<: *base, method: copy}
  base_trained: {<<: *base, method: curator, after: trained}

  coin_none: {families: coin, method: none}
  coin_copy: {families: coin, method: copy}
  coin_trained: {families: coin, after: trained}

  # Whatever memory does not spend, the executor may spend on further commands.
  budget_none: &budget {method: none, token_budget: 700, step_limit: 100}
  budget_raw: {<<: *budget, method: raw}
  budget_copy: {<<: *budget, method: copy}
  budget_strategies: {<<: *budget, method: strategies}
  budget_procedures: {<<: *budget, method: procedures}
  budget_skills_trained: {<<: *budget, method: skills, after: skills_trained}
  budget_trained: {<<: *budget, method: curator, after: trained}
seeds: [0]
