# Does the result carry over to another family? The rates are not tuned for this model.
section: pythia
base: {model: EleutherAI/pythia-70m, train_steps: 64, lr: 5e-5, eval_windows: 24}
arms:
  full: {loops: 1}
  stepwise: {lr: 3e-4}
  split: {init: split, rank: 112, ffn_rank: 0, own_norms: true}
seeds: [0]
