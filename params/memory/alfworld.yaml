# Real games, with untrained models. Put ALFWorld's `valid_seen` folder in data/alfworld.
section: alfworld
base:
  {games: data/alfworld, shown: actions, judge_bar: -0.4, reply_tokens: 32, step_limit: 30,
   eval_tasks: 20, eval_batch: 5, eval_orders: 1}
arms:
  none: {method: none}
  prompted: {}
seeds: [0]
