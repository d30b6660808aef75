# Every path in a few seconds. The tests run each stage on this file.
base: {world: "mod:3", rounds: 3, width: 8, batch_size: 16, eval_lengths: [4, 12], eval_steps: 48}
arms:
  mod3: {}
  mod3_last: {supervised: last, longest: 3, rounds: 1}
  mod3_half: {held_out: 0.5, rounds: 1}
  mod3_deltanet: {after: mod3, model: deltanet, rounds: 1}
  random3: {world: "random:3", eval_programs: 1}
  parity: {world: parity, eval_lstar: true}
  parity_lstm: {after: parity, world: parity, model: lstm, rounds: 1}
  parity_last: {world: parity, supervised: last, counterexamples: false, longest: 8}
  parity_transformer: {world: parity, model: transformer, rounds: 1}
seeds: [0]
