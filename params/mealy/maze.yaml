# The maze check: 30 iterations on 9x9 mazes, with the progressive loss. m is length +
# extra_loops, and no exit comes before iteration `length`.
section: maze
arms:
  maze:
    task: maze
    budget: progressive
    length: 2
    extra_loops: 28
    width: 24
    lr: 2e-3
    muon_lr: 0.01
    train_steps: 1000
    decay_steps: 700
    eval_delays: [0, 1, 2, 4, 8, 16]
seeds: [0, 1, 2]
