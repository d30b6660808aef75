"""Which runs an earlier slotlib computed differently. Those get new names, and no others do."""

from functools import cache

from .config import WITHOUT_A_MODEL, MemorySettings
from .language.local import read_config
from .language.tokens import Tokens, declared_ends
from .models.paths import reads_trees


@cache
def _was_misread(source: str, model_hash: str, trained_in_bfloat16: bool) -> bool:
    """`model_hash` makes an edited folder count as another model."""
    config = read_config(source)
    if config.is_encoder_decoder:
        return len(set(declared_ends(source, config))) > 1
    tokens = Tokens(source, config)
    return bool(
        not reads_trees(config)
        or len(tokens.ends) > 1
        or tokens.thinks
        or tokens.of_answer("yes") != tokens.alone("yes")
        or (trained_in_bfloat16 and getattr(config, "rope_parameters", None))
    )


def corrections(s: MemorySettings, seed: int) -> int:
    if not isinstance(s.agent, str):
        return 0  # No earlier slotlib could run it.
    # Every seed sampled its briefings with the random numbers of seed 0.
    shared_numbers = s.objective == "grpo" and seed != 0
    # An arm that only inherits a trained curator is renamed with its parent.
    rounded = s.objective != "none" and s.precision != "float32"
    roles = [
        (s.executor, s.executor_url, s.executor_hash, False),
        (s.curator, s.curator_url, s.curator_hash, rounded),
    ]
    # An endpoint's thinking was read as its answer, and some servers ignored the cap.
    misread = any(
        url or _was_misread(name, model_hash, in_bfloat16)
        for name, url, model_hash, in_bfloat16 in roles[: 1 if s.method in WITHOUT_A_MODEL else 2]
    )
    return shared_numbers + misread
