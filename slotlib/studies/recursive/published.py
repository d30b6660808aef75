"""Figures as published in arXiv:2410.20672: Gemma 2B, mean accuracy on seven tasks, in percent."""

# Each ordering: its section, the arm that should be better, the other, and what was published.
ORDERINGS = [
    ("main", "stepwise", "scratch", "51.7 against 38.2"),
    ("main", "relaxed", "stepwise", "55.8 at rank 64 against 54.9"),
    ("main", "relaxed_distilled", "relaxed", "distillation adds 1.7"),
    ("main", "full", "relaxed_distilled", "58.6 against 55.8 at rank 64"),
    ("main", "exits_aggressive", "exits_weighted", "52.6 against 50.4, at the last loop"),
    ("ablations", "stepwise", "lower", "51.7 against 47.1"),
    ("ablations", "lower", "average", "47.1 against 46.7"),
    ("ablations", "average", "random", "46.7 against 37.6"),
    ("ablations", "average_rank_48", "stepwise_rank_48", "average is the best start with adapters"),
    ("ablations", "average_rank_256", "average_rank_48", "58.4 at rank 512 against 55.8 at 64"),
    ("ablations", "average_rank_256", "average_rank_256_zero", "55.5 against 49.0, at rank 512"),
    ("ablations", "average_rank_48", "average_prefix", "52.1 at rank 64 against 47.6"),
    ("ablations", "stepwise", "three_loops", "54.9 against 53.3"),
    *(
        ("ablations", "forward_kl", arm, "forward KL is the best")
        for arm in ("reverse_kl", "jsd", "tvd")
    ),
]
