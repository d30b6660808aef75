import json

import pytest
import torch
from tiny_models import FAMILIES, random_tokens, save_with_tokenizer, their_model

from slotlib import BadInput
from slotlib.nets import pretrained
from slotlib.studies.recursive import huggingface


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_the_logits_are_those_of_transformers_both_ways(family):
    theirs, tokens = their_model(family), random_tokens()
    ours = huggingface.from_theirs(theirs)
    expected = theirs(tokens).logits
    assert (ours(tokens) - expected).abs().max() < 1e-4
    assert torch.equal(huggingface.to_theirs(ours, theirs.config)(tokens).logits, expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "t5"}, "architecture 't5' is not supported"),
        ({"hidden_act": "mish"}, "activation 'mish'"),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "kind 'dynamic'"),
        ({"num_hidden_layers": 7}, "lacks the weight model.layers.6"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, change, cause):
    path = save_with_tokenizer(their_model("llama"), tmp_path) / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(BadInput, match=cause):
        huggingface.read_decoder(str(tmp_path))


def test_a_model_that_is_not_there_is_named(tmp_path):
    for source, cause in [(tmp_path, "no config.json"), (tmp_path / "a", "cannot be downloaded")]:
        with pytest.raises(BadInput, match=cause):
            huggingface.read_decoder(str(source))
    their_model("gpt2").save_pretrained(tmp_path)
    with pytest.raises(BadInput, match="tokenizer"):
        pretrained.read_tokenizer(str(tmp_path))


def test_a_models_own_code_never_runs(tmp_path):
    save_with_tokenizer(their_model("llama"), tmp_path)
    (tmp_path / "own.py").write_text("raise SystemExit('own code ran')")
    for name, classes in [
        ("config.json", {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}),
        ("tokenizer_config.json", {"AutoTokenizer": [None, "own.Tokenizer"]}),
    ]:
        path = tmp_path / name
        path.write_text(json.dumps(json.loads(path.read_text()) | {"auto_map": classes}))
    assert huggingface.read_decoder(str(tmp_path)).shape.layers == 6
    assert len(pretrained.read_tokenizer(str(tmp_path))) == 257
