# Every start, rank, control and distillation loss, on a smaller budget and one seed.
section: ablations
base: {model: distilbert/distilgpt2, train_steps: 24, lr: 3e-4, eval_windows: 16}
arms:
  full: {loops: 1, lr: 1e-4}
  scratch: {recursive: false, init: random}
  shallow: {recursive: false}
  stepwise: {}
  average: {init: average}
  lower: {init: lower}
  random: {init: random}
  stepwise_rank_64: {rank: 64}
  stepwise_rank_128: {rank: 128}
  stepwise_rank_256: {rank: 256}
  stepwise_rank_512: {rank: 512}
  lower_rank_64: {init: lower, rank: 64}
  average_rank_64: {init: average, rank: 64}
  average_rank_128: {init: average, rank: 128}
  average_rank_256: {init: average, rank: 256}
  average_rank_512: {init: average, rank: 512}
  average_rank_512_own_norms: {init: average, rank: 512, own_norms: true}
  average_rank_512_zero: {init: average, rank: 512, adapter_init: zero}
  # About the adapters' parameters of rank 64, all in one kind of matrix.
  only_query: {init: average, query_rank: 576}
  only_kv: {init: average, kv_rank: 288}
  only_out: {init: average, out_rank: 576}
  only_ffn: {init: average, ffn_rank: 115}
  average_prefix: {init: average, prefix: 32}
  three_loops: {loops: 3}
  three_loops_rank_64: {loops: 3, init: average, rank: 64}
  forward_kl: {after: full, distill: forward_kl}
  scratch_distilled: {recursive: false, init: random, after: full, distill: forward_kl}
  reverse_kl: {after: full, distill: reverse_kl}
  jsd: {after: full, distill: jsd}
  tvd: {after: full, distill: tvd}
  fitted: {init: fitted, rank: 72, own_norms: true, lr: 1e-4}
  split: {init: split, rank: 168, ffn_rank: 0, own_norms: true, lr: 1e-4}
seeds: [0]
