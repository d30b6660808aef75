import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import SIZE, jitter, save_with_tokenizer, their_model, their_t5
from transformers import AutoConfig, AutoModelForCausalLM

from slotlib.studies.memory.language.interface import Quoted, fit_prompt
from slotlib.studies.memory.language.local import LocalModel
from slotlib.studies.memory.models import grpo, t5_writing

PROMPTS, OPTIONS = [["a longer prompt"], ["short"]], [["put a", "put ab", "open"], ["x", "put"]]


SMALL = SIZE | {"num_hidden_layers": 2, "intermediate_size": 24, "num_key_value_heads": 2}
OTHER_FAMILIES = {
    "mistral": {"sliding_window": 4},
    "gemma3_text": {"sliding_window": 4, "head_dim": 8},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "bloom": {},
    "qwen2": {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1},
    "qwen3": {"head_dim": 8},
}


def any_model(family, **changes):
    if family not in OTHER_FAMILIES:
        return their_t5() if family == "t5" else their_model(family)
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, **SMALL | OTHER_FAMILIES[family] | changes)
    return jitter(AutoModelForCausalLM.from_config(config)).eval()


@pytest.fixture(scope="module", params=["t5", "gpt2", "llama", "lfm2"])
def folder(request, tmp_path_factory):
    network = any_model(request.param)
    return str(save_with_tokenizer(network, tmp_path_factory.mktemp("model")))


def plain_score(model, prompt, option):
    asked, answer = (
        torch.tensor([model.encode(prompt).ids]),
        torch.tensor([model.answer_ids(option)]),
    )
    if model.is_t5:
        loss = model.network(asked, labels=answer).loss
    else:
        labels = torch.cat([torch.full_like(asked, -100), answer], 1)
        loss = model.network(torch.cat([asked, answer], 1), labels=labels).loss
    return -float(loss) * answer.numel()


def plain_choice(model, prompt, option, options):
    """Decodes token by token, and allows only what keeps to some option."""
    asked, ids, total = model.encode(prompt).ids, model.answer_ids(option), 0.0
    for place, token in enumerate(ids):
        if model.is_t5:
            given = {"labels": torch.tensor([ids[: place + 1]])}
            logits = model.network(torch.tensor([asked]), **given).logits[0, -1]
        else:
            logits = model.network(torch.tensor([asked + ids[:place]])).logits[0, -1]
        allowed = {o[place] for o in map(model.answer_ids, options) if o[:place] == ids[:place]}
        total += float(logits[token] - logits[list(allowed)].logsumexp(0))
    return total


@pytest.mark.parametrize("family", ["t5", "gpt2", "neox", "llama", *OTHER_FAMILIES])
def test_a_batch_of_trees_scores_and_writes_as_single_passes_do(family, tmp_path):
    model = LocalModel(
        str(save_with_tokenizer(any_model(family), tmp_path)), 40, torch.device("cpu")
    )
    for prompt, options, reply in zip(PROMPTS, OPTIONS, model.weigh(PROMPTS, OPTIONS), strict=True):
        plain = [plain_choice(model, prompt, option, options) for option in options]
        assert reply.scores == pytest.approx(plain, rel=1e-4, abs=1e-5)
        asked, answers = model.encode(prompt).ids, [*map(model.answer_ids, options)]
        assert float(model.log_probabilities([asked], [answers]).sum()) == pytest.approx(
            sum(plain_score(model, prompt, option) for option in options), rel=1e-4
        )
    assert model.write(PROMPTS, 5) == [model.write([prompt], 5)[0] for prompt in PROMPTS]


@pytest.mark.parametrize("scaled", [False, True])
def test_t5_samples_that_share_a_prompt_meet_the_logits_of_plain_passes(scaled, monkeypatch):
    network, met, draw = their_t5().eval(), [], t5_writing.draw
    network.config.scale_decoder_outputs, network.generation_config.eos_token_id = scaled, -1
    monkeypatch.setattr(t5_writing, "draw", lambda a, rows: met.append(a[rows]) or draw(a, rows))
    ids, real = torch.tensor([[5, 6, 7], [0, 8, 9]]), torch.tensor([[1, 1, 1], [0, 1, 1]])
    first, second = network.encoder(ids, real)[0]
    written = t5_writing.write(network, [first, second[1:]], 4, 3)
    each = (part.repeat_interleave(3, 0) for part in (ids, real))
    plain = network(*each, labels=written.contiguous()).logits
    torch.testing.assert_close(torch.stack(met, 1), plain, rtol=1e-4, atol=1e-4)
    assert len(written.unique(dim=0)) > 2


def test_t5_samples_share_rows_until_they_differ_and_stop_at_their_end(monkeypatch):
    network, met, draw = their_t5().eval(), [], t5_writing.draw
    network.generation_config.eos_token_id, few = 3, torch.tensor([3, 4, 5])

    def among_three(logits, rows):
        met.append((logits[rows], len(logits)))
        return few[draw(logits[:, few] * 0, rows)]

    monkeypatch.setattr(t5_writing, "draw", among_three)
    torch.manual_seed(0)
    ids = torch.tensor([[5, 6, 7], [8, 9, 10], [7, 7, 7]])
    written = t5_writing.write(network, list(network.encoder(ids)[0]), 5, 6)
    plain = network(ids.repeat_interleave(6, 0), labels=written.contiguous()).logits
    for place, (logits, rows) in enumerate(met):
        live = (written[:, :place] != 3).all(1)
        torch.testing.assert_close(logits[live], plain[live, place], rtol=1e-4, atol=1e-4)
        assert rows == len({(n // 6, *written[n, :place].tolist()) for n in range(18) if live[n]})
    assert len(met) == 5 and met[-1][1] < 9


def test_a_draw_follows_the_softmax():
    torch.manual_seed(0)
    drawn = t5_writing.draw(torch.tensor([0.0, 0.2, 0.0, 0.8, 0.0]).log().expand(5_000, 5))
    assert set(drawn.tolist()) == {1, 3}
    assert float((drawn == 1).float().mean()) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_merged_adapters_compute_what_trained_ones_do(folder, dtype):
    model = LocalModel(folder, 40, torch.device("cpu"), dtype)
    trainable, before = model.trainable(2), model.weigh(PROMPTS, OPTIONS)[0].scores
    asked = [model.encode(PROMPTS[0]).ids], [[model.answer_ids("put a")]]
    (likelihood := model.log_probabilities(*asked).sum()).backward()
    torch.optim.Adam(trainable.parameters(), 0.01, maximize=True).step()
    after = model.weigh(PROMPTS, OPTIONS)[0].scores
    assert after != before
    assert model.log_probabilities(*asked).sum() > likelihood
    assert model.merged().weigh(PROMPTS, OPTIONS)[0].scores == pytest.approx(after, abs=1e-4)


def test_grpo_on_a_case_worked_out_by_hand():
    advantages = grpo.advantages(torch.tensor([[1.0, 0, 0, 0], [0, 0, 0, 0]]))
    assert advantages.tolist() == [[0.75, -0.25, -0.25, -0.25], [0, 0, 0, 0]]
    # Ratios of 1.5 and 0.5 are clipped only where they moved the way that their advantage asks.
    now = torch.tensor([0.3, 0.1, 0.3, 0.1, 0.2]).log().requires_grad_()
    sampled, advantage = torch.full((5,), 0.2).log(), torch.tensor([0.75, 0.75, -0.25, -0.25, 0])
    losses = grpo.token_losses(now, sampled, now.detach() + math.log(2), advantage, 0.2, 1e-3)
    penalty = 1e-3 * (2 - math.log(2) - 1)
    assert (losses - penalty).tolist() == pytest.approx([-0.9, -0.375, 0.375, 0.2, 0], abs=1e-6)
    losses.sum().backward()
    assert (now.grad + 1e-3).tolist() == pytest.approx([0, -0.375, 0.375, 0, 0], abs=1e-6)


@given(st.lists(st.integers(2, 300), min_size=1, max_size=4), st.integers(60, 400))
def test_a_cut_prompt_fits_and_keeps_every_end(sizes, context):
    parts = [Quoted(f"<{'x' * size}>") for size in sizes]
    text, cut = fit_prompt(["start", *parts, "end"], context, len)
    assert (text[:5], text[-3:], text.count("<"), text.count(">")) == (
        "start",
        "end",
        *[len(sizes)] * 2,
    )
    assert (len(text) <= context, cut) == (True, text.count("..."))
    assert bool(cut) == (8 + sum(map(len, parts)) > context)
