# Every initialization, rank, control and distillation loss, on a smaller budget and one seed.
section: ablations
base: {train_steps: 120}
arms:
  full: {loops: 1, lr: 3e-5}
  scratch: {recursive: false, init: random}
  shallow: {recursive: false}
  stepwise: {}
  average: {init: average}
  lower: {init: lower}
  random: {init: random}
  stepwise_rank_48: {rank: 48}
  lower_rank_48: {init: lower, rank: 48}
  average_rank_16: {init: average, rank: 16}
  average_rank_48: {init: average, rank: 48}
  average_rank_128: {init: average, rank: 128}
  average_rank_256: {init: average, rank: 256}
  average_rank_256_zero: {init: average, rank: 256, adapter_init: zero}
  average_prefix: {init: average, prefix: 32}
  three_loops: {loops: 3}
  three_loops_rank_48: {loops: 3, init: average, rank: 48}
  forward_kl: {after: full, distill: forward_kl}
  reverse_kl: {after: full, distill: reverse_kl}
  jsd: {after: full, distill: jsd}
  tvd: {after: full, distill: tvd}
seeds: [0]
