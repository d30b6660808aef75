# Does every path work? Both learners and one control, on worlds that take a second.
base: {seconds: 20, eval_lengths: [40, 1000], eval_steps: 4000}
arms:
  mod7: {world: "mod:7"}
  random4: {world: "random:4", eval_programs: 2}
  parity: {world: parity, supervised: last, counterexamples: false}
  parity_lstm: {after: parity, world: parity, supervised: last, counterexamples: false, model: lstm, seconds: 3}
seeds: [0]
