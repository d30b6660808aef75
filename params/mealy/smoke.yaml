# Does every path work? Small versions of the objectives, of holding and of the maze check.
base: {length: 6, final_steps: 100, decay_steps: 100, eval_traces: 16}
arms:
  final_only: {interventions: true}
  all_prefix: {objective: all_prefix, interventions: true}
  hold_trained: {after: all_prefix, objective: all_prefix, hold_delays: [1, 2], first_length: 6}
  hold_trained_gates: {after: hold_trained, fit_gates: true, gate_traces: 256, train_steps: 400, lr: 0.01}
  maze: {task: maze, width: 16, muon_lr: 0.01, train_steps: 200, eval_maze_sizes: [9], eval_maze_loops: 12}
seeds: [0]
