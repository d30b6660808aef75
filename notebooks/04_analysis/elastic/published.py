"""Figures as published in arXiv:2610.12582: GPT-0.5B, 300B tokens, K = 5, validation loss."""

# For each of our arms that has a counterpart: the loss at k = 1 and at k = K.
LOSSES = {
    "baseline": (1.6852, None),
    "synchronized": (1.6871, 1.6316),
    "override": (1.6830, 1.6273),
    "independent": (1.6774, 1.6194),
    "reinjection": (1.6858, 1.6325),
    "late_conditioned": (1.6739, 1.6147),
}

# Of the hybrid models, at four loops. What route replay adds to the loss, when it is trained and
# when it is only used in scoring; the share of an update that it saves; and the share of its
# first-loop experts that a token keeps without it.
REPLAY_COSTS, REPLAY_SAVING, KEPT_EXPERTS = (0.0038, 0.0055), 0.117, 0.53
# Cosines between loops 1 and 4: of the experts' frequencies, and of a token's output under its
# dynamic route with that under its replayed route, and under another token's.
ROUTE_COSINES = {"frequencies": 0.978, "replayed": 0.767, "shifted": 0.227}
# The most accuracy that the last-loop cache costs on six benchmarks.
CACHE_COST = 0.03
