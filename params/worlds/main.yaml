# Our learners on the built-in worlds. `registers: 1` only chooses the programs that are scored.
arms:
  mod31: {world: "mod:31", registers: 1}
  # The last value passes through two to four steps, so no single step is ever shown.
  mod31_last: {world: "mod:31", supervised: last, longest: 4}
  S5: {world: S5, registers: 1}
  mod257: {world: "mod:257", registers: 1}
  # No certifier helps or stops these two. Their width and decay were chosen on mod 89.
  mod97_half: {world: "mod:97", held_out: 0.5, rounds: 30, width: 48, weight_decay: 0.1, eval_lengths: []}
  random97_half: {world: "random:97", held_out: 0.5, rounds: 30, width: 48, weight_decay: 0.1, eval_lengths: [], eval_programs: 0}
  random5: {world: "random:5"}
  random12: {world: "random:12"}
  random40: {world: "random:40"}
  parity: &final_labels {world: parity, supervised: last, counterexamples: false}
  even_pairs: {<<: *final_labels, world: even_pairs}
  cycle_navigation: {<<: *final_labels, world: cycle_navigation}
  modular_arithmetic: {<<: *final_labels, world: modular_arithmetic}
seeds: [0, 1, 2]
